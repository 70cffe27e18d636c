// Lets panes be resized. A splitter in index.html names an element and one of its
// edges, and sets the variable --ID-size, from which the style sheets size it.

import { byId } from "./dom.js";

/** How far an arrow key moves an edge, and the least size, in pixels. */
const nudge = 24;
const least = 28;

/** @param {HTMLElement} splitter */
function start(splitter) {
  const { resizes = "", edge } = splitter.dataset;
  const upright = edge === "left" || edge === "right";
  const outwards = edge === "right" || edge === "bottom" ? 1 : -1;
  const { style } = byId("log");
  const size = () => (upright ? byId(resizes).offsetWidth : byId(resizes).offsetHeight);
  const resize = (/** @type {number} */ to) => style.setProperty(`--${resizes}-size`, `${Math.max(least, to)}px`);
  const at = (/** @type {PointerEvent} */ event) => outwards * (upright ? event.clientX : event.clientY);

  Object.assign(splitter, { role: "separator", tabIndex: 0, title: "Drag to resize, or double-click to reset" });
  splitter.ariaOrientation = upright ? "vertical" : "horizontal";
  splitter.onpointerdown = (press) => {
    const offset = size() - at(press);
    splitter.setPointerCapture(press.pointerId);
    splitter.onpointermove = (move) => splitter.hasPointerCapture(move.pointerId) && resize(offset + at(move));
  };
  splitter.onmousedown = (event) => event.preventDefault(); // it takes neither the focus nor a selection
  splitter.ondblclick = () => style.removeProperty(`--${resizes}-size`);
  splitter.onkeydown = (event) => {
    const direction = (upright ? ["ArrowLeft", "ArrowRight"] : ["ArrowUp", "ArrowDown"]).indexOf(event.key);
    if (direction < 0) return;
    event.stopPropagation();
    resize(size() + outwards * (direction ? nudge : -nudge));
  };
}

export function startSplitters() {
  for (const splitter of document.querySelectorAll(".splitter")) if (splitter instanceof HTMLElement) start(splitter);
}
