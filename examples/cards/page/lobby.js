// Gets a seat, over HTTP. Each request has a random key, which makes it safe to send again.

import { face } from "./card.js";
import { byId } from "./dom.js";
import { persist } from "./problem.js";
import { recall, remember } from "./storage.js";
import { Refusal } from "./vendor/client.js";

/** @typedef {{table: string, user: string, password: string}} Ticket */

const timeout = 10_000;

/** @type {Record<number, string | undefined>} */
const refusals = {
  400: "a name has 1 to 24 characters",
  404: "there is no such table",
  409: "that table is full",
  429: "every table is in use",
};

/**
 * @param {string} path
 * @param {object} body
 */
export async function askLobby(path, body = {}) {
  const response = await fetch(path, { method: "POST", body: JSON.stringify(body), signal: AbortSignal.timeout(timeout) });
  if (response.ok) return response.json();
  const words = refusals[response.status];
  throw words ? new Refusal(response.status, words) : new Error(`${path}: ${response.status} ${await response.text()}`);
}

/**
 * @param {string} table the one that the player was invited to, or ""
 * @returns {Promise<Ticket>}
 */
export async function takeSeat(table) {
  const key = recall(`key ${table}`) ?? crypto.getRandomValues(new Uint32Array(4)).join("-");
  if (!table) return askForName((name, house) => askLobby("tables", { key, name, house }));

  remember(`key ${table}`, key);
  const { from, ticket } = await persist(() => askLobby(`tables/${table}/invitation`, { key }));
  if (ticket) return ticket;
  byId("welcome").textContent = `${from} invites you to a game`;
  byId("choices").remove();
  Object.assign(byId("sit"), { hidden: false, disabled: false });
  return askForName((name) => askLobby(`tables/${table}/seat`, { key, name }));
}

/**
 * Shows the form until the lobby has given a seat, or has none to give.
 * @param {(name: string, house: boolean) => Promise<Ticket>} sit
 */
async function askForName(sit) {
  const form = byId("lobby");
  const name = /** @type {HTMLInputElement} */ (byId("name"));
  name.value = recall("player") ?? "";
  byId("fan").append(face("KC"), face("AH"), face("3S"));
  form.hidden = false;
  name.focus();

  const house = await new Promise((chosen) => {
    form.onsubmit = (event) => {
      event.preventDefault();
      chosen(event.submitter?.id === "house");
    };
  });
  remember("player", name.value);
  byId("welcome").textContent = "Taking your seat…";
  form.inert = true;
  return persist(() => sit(name.value.trim(), house)).finally(() => (form.hidden = true));
}
