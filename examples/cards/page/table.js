// Draws the table from one seat.

import { back, face, pointsOf, suitOf } from "./card.js";
import { byId, make } from "./dom.js";

/**
 * @typedef {{name: string, cards: number, points: number, wins: number}} Seat
 * @typedef {{seats: Seat[], trump: string, stock: number, trick: string[], turn: number, over: boolean}} Table
 * @typedef {{table: Table, seat: number, hand: {cards: string[]}}} View
 */

/** @param {View} view */
export function draw(view) {
  const { table, seat, hand } = view;
  const dealt = table.trump !== "";
  const playing = dealt && !table.over;

  drawSeat("my-seat", table.seats[seat], playing && table.turn === seat);
  drawSeat("their-seat", table.seats[1 - seat], playing && table.turn !== seat);
  byId("their-hand").replaceChildren(...Array.from({ length: table.seats[1 - seat].cards }, back));
  drawStock(table);
  for (const card of place("my-hand", hand.cards, "button")) card.ariaDisabled = String(table.turn !== seat);
  for (const card of place("trick", table.trick.filter(Boolean), "div")) {
    const from = table.trick.indexOf(card.dataset.card ?? "");
    card.classList.toggle("theirs", from !== seat);
    card.classList.toggle("beaten", table.trick.every(Boolean) && from !== table.turn);
  }

  byId("status").textContent = status(view);
  byId("link").hidden = dealt;
  byId("again").hidden = !table.over;
  byId("table").hidden = false;
}

/**
 * Puts cards in a place. Those that are there already stay, so that only new ones move.
 * @param {string} id
 * @param {string[]} cards
 * @param {"div" | "button"} tag
 */
function place(id, cards, tag) {
  const shown = () => [...byId(id).children].filter((child) => child instanceof HTMLElement);
  const before = shown();
  for (const element of before) {
    if (!cards.includes(element.dataset.card ?? "")) element.remove();
  }
  for (const card of cards) {
    if (!before.some((element) => element.dataset.card === card)) byId(id).append(face(card, tag));
  }
  return shown();
}

/**
 * @param {string} id
 * @param {Seat} seat
 * @param {boolean} toPlay
 */
function drawSeat(id, seat, toPlay) {
  byId(id).classList.toggle("to-play", toPlay);
  byId(id).replaceChildren(
    make("bdi", "name", seat.name || "A free seat"),
    make("span", "score", `${seat.points} points`),
    make("span", "wins", seat.wins ? `${seat.wins} won` : ""));
}

/** @param {Table} table */
function drawStock({ trump, stock }) {
  const pile = stock ? [face(trump), back()] : [];
  const caption = trump ? `${stock || "none"} left, ${suitOf(trump)} are trumps` : "";
  byId("stock").replaceChildren(make("div", "pile", ...pile), make("p", "", caption));
}

/** @param {View} view */
function status({ table, seat }) {
  const [me, them] = [table.seats[seat], table.seats[1 - seat]];
  if (!table.trump) return "Send this link to your opponent";
  if (table.over) {
    if (me.points === them.points) return "A draw, 60 all";
    return me.points > them.points ? `You win, ${me.points} to ${them.points}` : `${them.name} wins, ${them.points} to ${me.points}`;
  }
  if (!table.trick.every(Boolean)) return table.turn === seat ? "Your turn" : `${them.name} is to play`;
  const points = pointsOf(table.trick[0]) + pointsOf(table.trick[1]);
  const prize = points ? `${points} points` : "the trick";
  return table.turn === seat ? `You take ${prize}. Your lead` : `${them.name} takes ${prize}`;
}
