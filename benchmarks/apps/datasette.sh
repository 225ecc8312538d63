#!/bin/bash
# Datasette, as a catalogue: 60 rows with a page each, 20 to a list, four facets, every column sortable. Seed: /
. "$(dirname "$0")/common.sh"
need
publish() {
    /usr/bin/python3 - "$1" <<'PY'
import corpus, json, os, subprocess, sys
A = corpus.articles()
items = corpus.edits() if os.getenv("EDIT") else A
def utils(command, *args, text=None):
    subprocess.run(["venv/bin/python", "-m", "sqlite_utils", command, "catalogue.db", *args], input=text, text=True, check=True)
row = lambda a: {"slug": a["slug"], "title": a["title"], "category": a["category"], "tags": a["tags"], "published": a["date"][:10],
                 "price": 5 + a["n"] % 4 * 5, "description": f"{corpus.plain(a)}\n\nSee also {corpus.see_also(a, A)['title']}."}
for a in items:
    if a.get("edit") in ("deleted", "renamed"):
        utils("query", "delete from guides where slug = :slug", "-p", "slug", a.get("old", a)["slug"])
utils("upsert", "guides", "-", "--pk", "slug", text=json.dumps([row(a) for a in items if a.get("edit") != "deleted"]))
corpus.write_truth(items, lambda a: "/catalogue/guides/" + a["slug"], sys.argv[1])
PY
}
if editing; then publish edits.json; exit; fi
if [ ! -f truth.json ]; then
    pip_install 'datasette==0.65.*' 'sqlite-utils==3.*'
    cat > metadata.json <<'JSON'
{"title": "Acme Catalogue", "databases": {"catalogue": {"tables": {"guides": {
    "size": 20, "facets": ["category", "price", {"array": "tags"}, {"date": "published"}]}}}}}
JSON
    publish truth.json
fi
serve venv/bin/python -m datasette catalogue.db -m metadata.json -h 127.0.0.1 -p "$PORT" --setting truncate_cells_html 120
