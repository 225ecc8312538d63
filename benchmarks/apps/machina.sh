#!/bin/bash
# django-machina, a forum: 5 boards, 60 topics with replies, member pages. Guests may read. Seed: /
. "$(dirname "$0")/common.sh"
need
export PYTHONPATH=$PYTHONPATH:$DIR DJANGO_SETTINGS_MODULE=settings
publish() {
    /usr/bin/python3 - "$1" <<'PY'
import corpus, os, sys
A = corpus.articles()
path = lambda a: f"/forum/{a['category'].lower()}-{a['n'] % 5 + 1}/topic/{a['slug']}-{a['n'] + 1}/"
body = lambda a: corpus.markdown(a) + f"\n\nSee also [this topic]({path(corpus.see_also(a, A))})."
corpus.write_truth([a | {"body": body(a)} for a in (corpus.edits() if os.getenv("EDIT") else A)], path, sys.argv[1])
PY
    venv/bin/python - "$1" <<'PY'
import django, json, sys
django.setup()
from django.contrib.auth.models import User
from machina.apps.forum.models import Forum
from machina.apps.forum_conversation.models import Post, Topic
from machina.apps.forum_permission.models import ForumPermission, UserForumPermission
for permission in ForumPermission.objects.filter(codename__in=["can_see_forum", "can_read_forum"]):
    UserForumPermission.objects.get_or_create(permission=permission, anonymous_user=True, has_perm=True)
members = [User.objects.get_or_create(username=name)[0] for name in ("ada", "ben", "cleo", "dev")]
for a in json.load(open(sys.argv[1])):
    if a.get("edit") == "deleted":
        Topic.objects.get(pk=a["n"] + 1).delete()
    elif a.get("edit") in ("changed", "renamed"):
        post = Topic.objects.get(pk=a["n"] + 1).first_post
        post.subject, post.content = a["title"], a["body"]
        post.save()
    else:
        forum = Forum.objects.get_or_create(name=a["category"], type=Forum.FORUM_POST)[0]
        topic = Topic.objects.create(forum=forum, poster=members[a["n"] % 4], subject=a["title"],
                                     type=Topic.TOPIC_POST, status=Topic.TOPIC_UNLOCKED)
        for n, text in enumerate([a["body"], *a["comments"]]):
            Post.objects.create(topic=topic, poster=members[(a["n"] + n) % 4], subject=("Re: " if n else "") + a["title"], content=text)
PY
}
if editing; then publish edits.json; exit; fi
if [ ! -f truth.json ]; then
    pip_install django-machina==1.3.1 'django==5.2.*'
    cat > settings.py <<'PY'
from pathlib import Path
from machina import MACHINA_MAIN_STATIC_DIR, MACHINA_MAIN_TEMPLATE_DIR
SECRET_KEY, ALLOWED_HOSTS, ROOT_URLCONF = "local-test-key", ["127.0.0.1"], "urls"
DEFAULT_AUTO_FIELD = "django.db.models.AutoField"
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": Path(__file__).with_name("forum.db"),
                         "OPTIONS": {"timeout": 30, "init_command": "PRAGMA synchronous=OFF"}}}
INSTALLED_APPS = [
    *(f"django.contrib.{name}" for name in ("admin", "auth", "contenttypes", "sessions", "messages", "staticfiles")),
    "mptt", "haystack", "widget_tweaks", "machina",
    *(f"machina.apps.forum{name}" for name in ("", "_conversation", "_conversation.forum_attachments", "_conversation.forum_polls",
                                               "_feeds", "_moderation", "_search", "_tracking", "_member", "_permission")),
]
MIDDLEWARE = [
    "django.contrib.sessions.middleware.SessionMiddleware", "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware", "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware", "machina.apps.forum_permission.middleware.ForumPermissionMiddleware",
]
TEMPLATES = [{"BACKEND": "django.template.backends.django.DjangoTemplates", "DIRS": [MACHINA_MAIN_TEMPLATE_DIR], "APP_DIRS": True,
              "OPTIONS": {"context_processors": [
                  "django.template.context_processors.request", "django.contrib.auth.context_processors.auth",
                  "django.contrib.messages.context_processors.messages", "machina.core.context_processors.metadata"]}}]
STATIC_URL, STATICFILES_DIRS, LOGIN_URL = "/static/", [MACHINA_MAIN_STATIC_DIR], "/admin/login/"
CACHES = {name: {"BACKEND": "django.core.cache.backends.locmem.LocMemCache"} for name in ("default", "machina_attachments")}
HAYSTACK_CONNECTIONS = {"default": {"ENGINE": "haystack.backends.simple_backend.SimpleEngine"}}
MACHINA_FORUM_NAME = "Acme Forum"
MACHINA_MARKUP_LANGUAGE = ("machina.core.markdown.markdown", {"safe_mode": "escape", "extras": ["fenced-code-blocks", "tables"]})
PY
    cat > urls.py <<'PY'
from django.contrib import admin
from django.urls import include, path
from machina import urls
urlpatterns = [path("admin/", admin.site.urls), path("", include(urls))]
PY
    venv/bin/python -m django migrate
    publish truth.json
fi
serve venv/bin/python -m django runserver --noreload --insecure "127.0.0.1:$PORT"
