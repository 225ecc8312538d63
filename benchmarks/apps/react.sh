#!/bin/bash
# React with react-router's history routes, built by Vite: 60 articles from JSON, whose view is a chunk
# that is loaded on demand. A missing article gets a view that says so, with status 200. Seed: /
. "$(dirname "$0")/common.sh"
need
publish() { /usr/bin/python3 -c 'import spa; spa.publish_json("/articles/")'; }
if editing; then publish; exit; fi
if [ ! -f truth.json ]; then
    mkdir -p source
    cd source
    echo '{"type": "module"}' > package.json
    npm install --silent --no-audit vite@6 @vitejs/plugin-react@4 react@19 react-dom@19 react-router@7
    cat > vite.config.js <<'JS'
import react from "@vitejs/plugin-react";
export default {plugins: [react()], build: {outDir: "../www"}};
JS
    cat > index.html <<'HTML'
<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><title>Acme Guides</title></head>
<body><noscript>You need to enable JavaScript to run this app.</noscript><div id="root"></div>
<script type="module" src="/main.jsx"></script></body></html>
HTML
    cat > shared.jsx <<'JS'
import {useEffect, useState} from "react";
import {Link} from "react-router";

export function useJson(url) {
  const [data, setData] = useState();
  useEffect(() => {
    setData(undefined);
    fetch(url).then(response => response.ok ? response.json() : null).then(setData);
  }, [url]);
  return data;
}
export const Loading = () => <p>Loading…</p>;
export const NotFound = () => <><h1>Page not found</h1><p><Link to="/">Back to the guides</Link></p></>;
JS
    cat > Article.jsx <<'JS'
import {useEffect} from "react";
import {Link, useParams} from "react-router";
import {Loading, NotFound, useJson} from "./shared";

export default function Article() {
  const article = useJson(`/api/articles/${useParams().slug}.json`);
  useEffect(() => { if (article) document.title = `${article.title} | Acme Guides`; }, [article]);
  if (!article) return article === null ? <NotFound/> : <Loading/>;
  return <article>
    <h1>{article.title}</h1>
    <div dangerouslySetInnerHTML={{__html: article.html}}/>
    <p>See also <Link to={`/articles/${article.see.slug}`}>{article.see.title}</Link>.</p>
  </article>;
}
JS
    cat > main.jsx <<'JS'
import {lazy, Suspense} from "react";
import {createRoot} from "react-dom/client";
import {BrowserRouter, Link, Route, Routes} from "react-router";
import {Loading, NotFound, useJson} from "./shared";

const Article = lazy(() => import("./Article"));

function Home() {
  const articles = useJson("/api/articles.json");
  if (!articles) return <Loading/>;
  return <><h1>All guides</h1><ul>{articles.map(a =>
    <li key={a.slug}><Link to={`/articles/${a.slug}`}>{a.title}</Link> in {a.category}</li>)}</ul></>;
}

createRoot(document.getElementById("root")).render(<BrowserRouter>
  <header><nav><Link to="/">Acme Guides</Link> <Link to="/careers">Careers</Link></nav></header>
  <main><Suspense fallback={<Loading/>}><Routes>
    <Route path="/" element={<Home/>}/>
    <Route path="/articles/:slug" element={<Article/>}/>
    <Route path="*" element={<NotFound/>}/>
  </Routes></Suspense></main>
  <footer>Written by the operations team of Acme.</footer>
</BrowserRouter>);
JS
    node_modules/.bin/vite build
    cd ..
    rm -r source/node_modules
    publish
fi
serve /usr/bin/python3 -m spa
