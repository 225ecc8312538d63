#!/bin/bash
# Vue with vue-router's #/ routes, built by Vite: 60 articles from JSON, and a view for a missing one. Seed: /
. "$(dirname "$0")/common.sh"
need
publish() { /usr/bin/python3 -c 'import spa; spa.publish_json("/#/articles/")'; }
if editing; then publish; exit; fi
if [ ! -f truth.json ]; then
    mkdir -p source
    cd source
    echo '{"type": "module"}' > package.json
    npm install --silent --no-audit vite@6 @vitejs/plugin-vue@5 vue@3 vue-router@4
    cat > vite.config.js <<'JS'
import vue from "@vitejs/plugin-vue";
export default {plugins: [vue()], build: {outDir: "../www"}};
JS
    cat > index.html <<'HTML'
<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><title>Acme Guides</title></head>
<body><div id="app"></div><script type="module" src="/main.js"></script></body></html>
HTML
    cat > App.vue <<'VUE'
<template>
  <header><nav><RouterLink to="/">Acme Guides</RouterLink> <RouterLink to="/careers">Careers</RouterLink></nav></header>
  <main><RouterView :key="$route.path"/></main>
  <footer>Written by the operations team of Acme.</footer>
</template>
VUE
    cat > NotFound.vue <<'VUE'
<template><h1>Page not found</h1><p><RouterLink to="/">Back to the guides</RouterLink></p></template>
VUE
    cat > Home.vue <<'VUE'
<script setup>
import {ref} from "vue";
const articles = ref([]);
fetch("/api/articles.json").then(async response => articles.value = await response.json());
</script>
<template>
  <h1>All guides</h1>
  <ul><li v-for="a in articles" :key="a.slug">
    <RouterLink :to="`/articles/${a.slug}`">{{ a.title }}</RouterLink> in {{ a.category }}
  </li></ul>
</template>
VUE
    cat > Article.vue <<'VUE'
<script setup>
import {ref} from "vue";
import NotFound from "./NotFound.vue";
const props = defineProps(["slug"]), article = ref();
fetch(`/api/articles/${props.slug}.json`).then(async response => {
  article.value = response.ok ? await response.json() : null;
  if (article.value) document.title = `${article.value.title} | Acme Guides`;
});
</script>
<template>
  <article v-if="article">
    <h1>{{ article.title }}</h1>
    <div v-html="article.html"/>
    <p>See also <RouterLink :to="`/articles/${article.see.slug}`">{{ article.see.title }}</RouterLink>.</p>
  </article>
  <NotFound v-else-if="article === null"/>
  <p v-else>Loading…</p>
</template>
VUE
    cat > main.js <<'JS'
import {createApp} from "vue";
import {createRouter, createWebHashHistory} from "vue-router";
import App from "./App.vue";
import Article from "./Article.vue";
import Home from "./Home.vue";
import NotFound from "./NotFound.vue";

const routes = [
  {path: "/", component: Home},
  {path: "/articles/:slug", component: Article, props: true},
  {path: "/:rest(.*)", component: NotFound},
];
createApp(App).use(createRouter({history: createWebHashHistory(), routes})).mount("#app");
JS
    node_modules/.bin/vite build
    cd ..
    rm -r source/node_modules
    publish
fi
serve /usr/bin/python3 -m spa
