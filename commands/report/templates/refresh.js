// An element with data-refresh="relative-url" is kept up to date. The answer holds either an element
// with the same id, or only the new contents. An element that loses the attribute is left alone.
"use strict";
const PAUSE = 3000, PATIENCE = 15000;

// Nodes are changed in place, and only where they differ, so focus, scroll and selection stay.
function patch(node, fresh) {
  if (node.isEqualNode(fresh)) return;
  if (node.nodeName !== fresh.nodeName) return node.replaceWith(fresh);
  if (node.nodeType !== Node.ELEMENT_NODE) return void (node.nodeValue = fresh.nodeValue);
  for (const name of new Set([...node.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === node.getAttribute(name)) continue;
    value === null ? node.removeAttribute(name) : node.setAttribute(name, value);
  }
  patchChildren(node, fresh);
}

function patchChildren(parent, fresh) {
  const old = [...parent.childNodes], next = [...fresh.childNodes];
  const kind = node => `${node.nodeName} ${node.id}`;
  const count = (nodes, like) => nodes.filter(node => kind(node) === kind(like)).length;
  while (next.length) {
    const node = next[0];
    // What has come or gone is told from what has stayed by its tag and id.
    while (old.length && kind(old[0]) !== kind(node) && count(old, old[0]) > count(next, old[0])) old.shift().remove();
    if (old.length && kind(old[0]) === kind(node)) patch(old.shift(), node);
    else parent.insertBefore(node, old[0] ?? null);
    next.shift();
  }
  old.forEach(node => node.remove());
}

async function refresh(element) {
  const response = await fetch(element.dataset.refresh, { signal: AbortSignal.timeout(PATIENCE) });
  if (!response.ok) throw new Error(response.statusText);
  const answer = new DOMParser().parseFromString(await response.text(), "text/html");
  const whole = answer.getElementById(element.id);
  whole ? patch(element, whole) : patchChildren(element, answer.body);
}

async function refreshAll() {
  if (!document.hidden) {
    const results = await Promise.allSettled([...document.querySelectorAll("[data-refresh]")].map(refresh));
    document.getElementById("out-of-date").hidden = results.every(result => result.status === "fulfilled");
  }
  setTimeout(refreshAll, PAUSE);
}
setTimeout(refreshAll, PAUSE);
