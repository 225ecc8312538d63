// "size" gives a number that grows with the content, or 0 if there is no text.
// "scroll" goes to the end, and says whether anything moved.
async (what) => {
  const STEPS = 15;
  const nextFrame = () => new Promise(requestAnimationFrame);

  function* roots(root) {
    yield root;
    for (const element of root.querySelectorAll("*")) {
      if (element.shadowRoot instanceof ShadowRoot) yield* roots(element.shadowRoot);
      if (element instanceof HTMLIFrameElement && element.contentDocument) yield* roots(element.contentDocument);
    }
  }

  if (what === "size") {
    await nextFrame();
    let size = 0;
    let readable = false;
    for (const root of roots(document)) {
      size += root.querySelectorAll("*").length + ((root.body ?? root).textContent?.length ?? 0);
      readable ||= /\S/.test(root.body?.innerText ?? root.textContent ?? "");
    }
    return readable ? size : 0;
  }

  const left = (box) => box.scrollHeight - box.clientHeight - box.scrollTop;
  const scrolls = (box) =>
    box === box.ownerDocument.scrollingElement || /auto|scroll/.test(getComputedStyle(box).overflowY);
  let boxes = [...roots(document)]
    .flatMap((root) => [...root.querySelectorAll(":not(form)")])
    .filter((box) => box.clientHeight > 0 && left(box) > 1 && scrolls(box));
  let moved = 0;
  for (let step = 0; step < STEPS; step++) {
    // A screen at a time, so that each part is seen; a very long page takes longer strides.
    boxes = boxes.filter((box) => {
      const before = box.scrollTop;
      box.scrollBy({ top: Math.max(box.clientHeight, left(box) / (STEPS - step)), behavior: "instant" });
      return box.scrollTop > before;
    });
    if (!boxes.length) break;
    moved = 1;
    await nextFrame();
  }
  if (moved) await nextFrame();
  return moved;
}
