// The document as HTML, as it is composed for the screen, or null if it exceeds `room` characters.
// `inner` asks for a frame's body alone. `frames` alternates a frame's element and its HTML.
(room, inner, ...frames) => {
  const VOID = /^(area|base|br|col|embed|hr|img|input|link|meta|param|source|track|wbr)$/;
  const ESCAPES = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;" };
  const escape = (text, special) => text.replace(special, (character) => ESCAPES[character]);
  // A form's fields hide its properties of the same name, in any world.
  const read = (node, property) => Reflect.get(Element.prototype, property, node);

  const inlined = new Map();
  for (let i = 0; i < frames.length; i += 2) inlined.set(frames[i], frames[i + 1]);

  function attributes(element) {
    let written = "";
    for (let { name, value } of read(element, "attributes")) {
      if (inner && /^(href|src|action)$/.test(name)) value = URL.parse(value, document.baseURI)?.href ?? value;
      written += ` ${name}="${escape(value, /[&"<>]/g)}"`;
    }
    return written;
  }

  function children(element) {
    const assigned = element instanceof HTMLSlotElement ? element.assignedNodes() : [];
    if (assigned.length) return assigned;
    return read(read(element, "shadowRoot") ?? element, "childNodes");
  }

  const root = inner ? document.body : document.documentElement;
  // What is still to be written, last first: nodes, and end tags as strings.
  const stack = !root ? [] : inner ? [...children(root)].reverse() : [root];

  function open(node) {
    if (typeof node === "string") return node;
    const type = read(node, "nodeType");
    if (type === Node.TEXT_NODE) return escape(node.data, /[&<>]/g);
    if (type === Node.COMMENT_NODE) return node.data.includes(">") ? "" : `<!--${node.data}-->`;
    if (type !== Node.ELEMENT_NODE) return "";
    if (inlined.has(node)) return inlined.get(node) && `<div>${inlined.get(node)}</div>`;
    const name = read(node, "localName");
    if (name === "noscript" || (inner && /^(base|meta|title)$/.test(name))) return "";
    const tag = `<${name}${attributes(node)}>`;
    if (name === "script" || name === "style") {
      const kept = /ld\+json/i.test(node.type) ? node.textContent.replaceAll("<", "\\u003c") : "";
      return `${tag}${kept}</${name}>`;
    }
    if (VOID.test(name)) return tag;
    if (name !== "slot") stack.push(`</${name}>`);
    const nodes = children(node);
    for (let i = nodes.length; i--; ) stack.push(nodes[i]);
    return name === "slot" ? "" : tag;
  }

  let html = inner ? "" : "<!DOCTYPE html>";
  while (stack.length && html.length <= room) html += open(stack.pop());
  return html.length <= room ? html.toWellFormed() : null;
}
