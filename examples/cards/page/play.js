// Plays at a table: watches what this seat may see, and sends the player's moves.

import { byId } from "./dom.js";
import { askLobby } from "./lobby.js";
import { pause, persist, report } from "./problem.js";
import { draw, mayAct } from "./table.js";
import { connect } from "./vendor/client.js";

/** @import { Ticket } from "./lobby.js" */
/** @import { Screen } from "./table.js" */

/** For so long after a move has shown, the page takes no other. So a double tap is one move. */
const rest = 500;

/** @type {Screen} */
let screen = { online: false, resting: false };

/** @param {Partial<Screen>} changes */
function show(changes) {
  screen = { ...screen, ...changes };
  draw(screen);
}

/** @param {Ticket} ticket */
export async function play({ table, user, password }) {
  const game = await persist(() =>
    connect({
      url: () => openTable(table),
      namespace: table,
      player: user,
      password,
      patience: Infinity,
      onState(state, cause) {
        report(cause);
        show({ online: state === "connected" });
      },
    }));

  // A watch outlasts lost connections. It ends when the lobby closes the table, which the next connection opens again.
  const watch = () => game.watch("table.get", {}, see, { onEnd: () => pause().then(watch) });
  watch();

  listenToPlayer((card) => {
    if (!screen.view || !mayAct(screen)) return;
    const { moment } = screen.view.table;
    show({ pending: { card, moment } });
    // The client sends a call again until it has a reply, and the game applies it once.
    const reply = card ? game.call("table.play", { card, moment }) : game.call("table.ready");
    reply.catch((refusal) => {
      console.warn(refusal); // most likely another tab was first, which the watch will show
      show({ pending: undefined });
    });
  });
}

/**
 * Has the lobby start the table if it is not running, and returns where to connect.
 * @param {string} table
 */
async function openTable(table) {
  const url = new URL((await askLobby(`tables/${table}/open`)).websocket);
  url.hostname = location.hostname;
  return url.href;
}

/** @param {import("./table.js").View} view */
function see(view) {
  if (!screen.pending || screen.pending.moment === view.table.moment) return show({ view });
  show({ view, pending: undefined, resting: true });
  setTimeout(() => show({ resting: false }), rest);
}

/** @param {(card?: string) => void} act gets a card to play, or none for another deal */
function listenToPlayer(act) {
  /** @param {Element | null | undefined} card */
  const lay = (card) => {
    if (card instanceof HTMLElement) act(card.dataset.card);
  };
  byId("my-hand").onclick = ({ target }) => lay(/** @type {Element} */ (target).closest(".card"));
  byId("again").onclick = () => act();
  document.onkeydown = ({ key, ctrlKey, metaKey, altKey, repeat }) => {
    if (ctrlKey || metaKey || altKey || repeat || byId("rules").hasAttribute("open")) return;
    lay(byId("my-hand").children[Number(key) - 1]);
  };
}
