import { make } from "./dom.js";

/** @type {Record<string, {name: string, path: string}>} */
const suits = {
  S: { name: "spades", path: "M50 4C38 26 8 40 8 61c0 20 26 25 37 9-1 11-5 19-12 26h34c-7-7-11-15-12-26 11 16 37 11 37-9C92 40 62 26 50 4z" },
  H: { name: "hearts", path: "M50 94C38 72 5 55 5 31 5 5 41 1 50 27 59 1 95 5 95 31c0 24-33 41-45 63z" },
  D: { name: "diamonds", path: "M50 2Q66 29 88 50 66 71 50 98 34 71 12 50 34 29 50 2z" },
  C: { name: "clubs", path: "M37 41a20 20 0 1 1 26 0 20 20 0 1 1-8 27c1 12 5 21 12 28H33c7-7 11-16 12-28a20 20 0 1 1-8-27z" },
};

/** @type {Record<string, {name: string, points: number}>} */
const honours = {
  A: { name: "ace", points: 11 },
  3: { name: "3", points: 10 },
  K: { name: "king", points: 4 },
  Q: { name: "queen", points: 3 },
  J: { name: "jack", points: 2 },
};

/** @param {string} card such as "AS" */
export const pointsOf = (card) => honours[card[0]]?.points ?? 0;

/** @param {string} card */
export const suitOf = (card) => suits[card[1]].name;

/** @param {string} card */
function pip(card) {
  const svg = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  svg.setAttribute("viewBox", "0 0 100 100");
  svg.appendChild(document.createElementNS(svg.namespaceURI, "path")).setAttribute("d", suits[card[1]].path);
  return svg;
}

/**
 * @param {string} card
 * @param {"div" | "button"} tag
 */
export function face(card, tag = "div") {
  const points = pointsOf(card);
  const element = make(tag, `card ${suitOf(card)}`,
    make("span", "index", card[0], pip(card)),
    pip(card),
    make("span", "points", points ? `${points} pts` : ""));
  element.dataset.card = card;
  element.ariaLabel = `${honours[card[0]]?.name ?? card[0]} of ${suitOf(card)}`;
  if (tag === "div") element.role = "img";
  return element;
}

export function back() {
  const element = make("div", "card back");
  element.role = "img";
  element.ariaLabel = "a card, face down";
  return element;
}
