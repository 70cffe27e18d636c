// A game's picture of its state. SVG is shown only as an image, where it can
// run no script and load nothing.

import { byId, h, say } from "./dom.js";

const svgStart = /^\s*(?:<\?xml[^>]*>\s*|<!--[^]*?-->\s*|<!doctype[^>]*>\s*){0,4}<svg\b[^>]*>/i;

const pane = byId("picture");
const image = h("img", { alt: "The game's picture" });

/** @param {string} picture text, an <svg> element, or nothing */
export function showPicture(picture) {
  const start = svgStart.exec(picture)?.[0];
  const asText = () => say(pane, h("pre", "", picture.replaceAll("\r\n", "\n")));
  if (!start) {
    // The pane keeps its room once a game has drawn, so that the message below it stays put.
    if (picture) asText();
    else if (!pane.hidden) say(pane, h("span", "dim", "No picture of this moment"));
    return;
  }
  const whole = /\sxmlns\s*=/.test(start) ? picture : picture.replace("<svg", '<svg xmlns="http://www.w3.org/2000/svg"');
  image.onerror = () => image.isConnected && asText();
  image.src = "data:image/svg+xml;charset=utf-8," + encodeURIComponent(whole.trim());
  if (!image.isConnected) say(pane, image);
}
