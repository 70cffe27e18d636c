// Gets a seat from the lobby, and then plays over NATS. The address names the
// table, and the browser keeps the seat's ticket, so a reload carries on.

import { face } from "./card.js";
import { byId } from "./dom.js";
import { join, Refusal } from "./player.js";
import { draw } from "./table.js";

/** @import { Ticket } from "./player.js" */
/** @import { View } from "./table.js" */

const retryPause = 1000;

/** @param {unknown} problem */
function report(problem) {
  byId("problem").textContent = problem instanceof Error ? problem.message : String(problem);
}

/**
 * @param {string} path
 * @param {object} body
 */
async function askLobby(path, body = {}) {
  const response = await fetch(path, { method: "POST", body: JSON.stringify(body) });
  if (!response.ok) throw new Refusal((await response.text()).trim());
  return response.json();
}

/**
 * Shows the form until the lobby has given a seat.
 * @param {string} table the one that the player was invited to, or ""
 * @returns {Promise<Ticket>}
 */
function takeSeat(table) {
  const form = byId("lobby");
  const name = /** @type {HTMLInputElement} */ (byId("name"));
  name.value = localStorage.getItem("name") ?? "";
  byId("fan").append(face("KC"), face("AH"), face("3S"));
  if (table) {
    byId("welcome").textContent = "You are invited to a game";
    byId("choices").remove();
    Object.assign(byId("sit"), { hidden: false, disabled: false });
  }
  form.hidden = false;
  name.focus();

  return new Promise((seated) => {
    form.onsubmit = async (event) => {
      event.preventDefault();
      localStorage.setItem("name", name.value);
      form.inert = true;
      try {
        seated(await askLobby(table ? `tables/${table}/seat` : "tables", { name: name.value.trim(), house: event.submitter?.id === "house" }));
        form.hidden = true;
      } catch (error) {
        report(error);
      }
      form.inert = false;
    };
  });
}

/**
 * Plays until the connection ends.
 * @param {Ticket} ticket
 */
async function play(ticket) {
  const url = new URL((await askLobby(`tables/${ticket.table}/open`)).websocket);
  url.hostname = location.hostname;

  /** @type {Partial<View>} */
  const heard = {};
  let redraw = () => {};
  const game = await join(url.href, ticket, (topic, payload) => {
    if (topic === "table.holding") heard.hand = payload;
    if (topic === "table.changed") {
      heard.table = payload;
      redraw();
    }
  });
  try {
    // Every event carries the whole of what it is about, so the last one heard is never behind the answer.
    const view = await game.call("table.get");
    redraw = () => draw({ ...view, ...heard });
    redraw();
    report("");
    listenToPlayer((topic, payload) => game.call(topic, payload).then(() => report(""), report));
    await game.closed;
  } finally {
    await game.close();
  }
}

/** @param {(topic: string, payload?: object) => void} send */
function listenToPlayer(send) {
  /** @param {Element | null | undefined} card */
  const lay = (card) => {
    if (card instanceof HTMLElement && card.ariaDisabled === "false") send("table.play", { card: card.dataset.card });
  };
  byId("my-hand").onclick = ({ target }) => lay(/** @type {Element} */ (target).closest(".card"));
  byId("again").onclick = () => send("table.again");
  document.onkeydown = ({ key, ctrlKey, metaKey, altKey, repeat }) => {
    if (!(ctrlKey || metaKey || altKey || repeat)) lay(byId("my-hand").children[Number(key) - 1]);
  };
}

onhashchange = () => location.reload();
const table = encodeURIComponent(location.hash.slice(1));
/** @type {Ticket} */
const ticket = JSON.parse(localStorage.getItem(`ticket ${table}`) ?? "null") ?? (await takeSeat(table));
localStorage.setItem(`ticket ${ticket.table}`, JSON.stringify(ticket));
history.replaceState(null, "", `#${ticket.table}`);

const link = /** @type {HTMLInputElement} */ (byId("link"));
link.value = location.href;
link.onfocus = () => link.select();

for (;;) {
  const failure = await play(ticket).catch((error) => error);
  report(failure instanceof Refusal ? failure : "The connection is lost. Trying again…");
  await new Promise((resume) => setTimeout(resume, retryPause));
}
