// Gets a seat from the lobby, and then plays over NATS. The address names the
// table, and the browser keeps the seat's ticket, so a reload carries on.

import { byId } from "./dom.js";
import { takeSeat } from "./lobby.js";
import { play } from "./play.js";
import { report } from "./problem.js";
import { recall, remember } from "./storage.js";

/** @import { Ticket } from "./lobby.js" */

const rules = /** @type {HTMLDialogElement} */ (byId("rules"));
byId("show-rules").onclick = () => rules.showModal();
rules.onclick = () => rules.close();
onhashchange = () => location.reload();

try {
  const table = encodeURIComponent(location.hash.slice(1));
  /** @type {Ticket} */
  const ticket = recall(`ticket ${table}`) ?? (await takeSeat(table));
  history.replaceState(history.state, "", `#${ticket.table}`);
  remember(`ticket ${ticket.table}`, ticket);

  const link = /** @type {HTMLInputElement} */ (byId("link"));
  link.value = location.href;
  link.onfocus = () => link.select();
  await play(ticket);
} catch (problem) {
  report(problem);
  byId("start-over").hidden = false;
}
