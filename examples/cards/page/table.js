// Draws the table from one seat.

import { back, face, pointsOf, suitOf } from "./card.js";
import { byId, make, say } from "./dom.js";

/** @import { Got } from "./vendor/client.js" */

/**
 * @typedef {Got.View} View
 *
 * @typedef {object} Screen
 * @property {View} [view] the game's last word
 * @property {boolean} online
 * @property {{card?: string, moment: number}} [pending] what the player has sent, until the view has moved on
 * @property {boolean} resting
 */

/**
 * Tells whether the player may play a card now or, after the last, ask for another deal.
 * @param {Screen} screen
 */
export function mayAct({ view, online, pending, resting }) {
  if (!view || !online || pending || resting) return false;
  return view.table.over ? !view.table.seats[view.seat].ready : view.table.turn === view.seat;
}

/** @param {Screen} screen */
export function draw(screen) {
  if (!screen.view) return;
  const { table, seat, hand, alone } = screen.view;
  const dealt = table.trump !== "";
  const playing = dealt && !table.over;
  const restoreFocus = noteFocus();

  drawSeat("my-seat", table.seats[seat], playing && table.turn === seat, false);
  drawSeat("their-seat", table.seats[1 - seat], playing && table.turn !== seat, alone);
  byId("their-hand").replaceChildren(...Array.from({ length: table.seats[1 - seat].cards }, back));
  drawStock(table);
  for (const card of place("my-hand", hand.cards, "button")) {
    card.ariaDisabled = String(!mayAct(screen));
    card.classList.toggle("pending", card.dataset.card === screen.pending?.card);
  }
  for (const card of place("trick", table.trick.filter(Boolean), "div")) {
    const from = table.trick.indexOf(card.dataset.card ?? "");
    card.classList.toggle("theirs", from !== seat);
    card.classList.toggle("beaten", table.trick.every(Boolean) && from !== table.turn);
  }

  say("status", status(screen.view));
  say("note", note(screen.view, screen));
  byId("link").hidden = dealt;
  byId("again").hidden = !table.over;
  byId("again").ariaDisabled = String(!mayAct(screen));
  byId("table").hidden = false;
  restoreFocus();
}

/** Returns what passes the focus on, if the card or the button that has it now has gone by then. */
function noteFocus() {
  const [hand, again, focused] = [byId("my-hand"), byId("again"), document.activeElement];
  if (!focused || !(hand.contains(focused) || focused === again)) return () => {};
  const position = Math.max(0, [...hand.children].indexOf(focused));
  return () => {
    const heir = hand.children[position] ?? hand.lastElementChild ?? (again.hidden ? hand : again);
    /** @type {HTMLElement} */ (heir).focus();
  };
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
 * @param {Got.PublicSeat} seat
 * @param {boolean} toPlay
 * @param {boolean} away
 */
function drawSeat(id, seat, toPlay, away) {
  byId(id).classList.toggle("away", away);
  byId(id).classList.toggle("to-play", toPlay);
  byId(id).replaceChildren(
    make("bdi", "name", seat.name || "A free seat"),
    make("span", "score", `${seat.points} points`),
    make("span", "wins", seat.wins ? `${seat.wins} won` : ""));
}

/** @param {Got.Public} table */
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

/**
 * Says what the table is waiting for, if that is not plain.
 * @param {View} view
 * @param {Screen} screen
 */
function note({ table, seat, alone }, { pending }) {
  const [me, them] = [table.seats[seat], table.seats[1 - seat]];
  if (pending && !me.ready) return "Sending…";
  if (alone) return "Your opponent has left the table";
  if (me.ready) return "Waiting for your opponent";
  return them.ready ? "Your opponent wants another deal" : "";
}
