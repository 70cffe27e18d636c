// A purse of coins that lives in this process, and is logged and saved by a node.
//
//   npm ci                        # which also generates the client
//   reprise-node run --dir data
//   node main.js data
//
// It is also the game's adapter: the lines "blur" and "focus" on standard input
// stand for a window's events, and Ctrl-C quits the game.

import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { connect, Refusal } from "reprise-node-client";

const name = "purse";
const dir = process.argv[2] ?? "data";

/** @param {Error} error */
const warn = (error) => console.error(error.message);

/**
 * @param {number} status
 * @param {string} text
 */
function fail(status, text) {
  console.error(text);
  return process.exit(status);
}

const game = await connect({
  url: async () => JSON.parse(await readFile(join(dir, "node.json"), "utf8")).url, // a restarted node has another port
  onState: (state, cause) => console.error(cause ? `${state}: ${cause.message}` : state),
}).catch((error) => fail(2, `no node runs in ${dir} (${error.message}); start one: reprise-node run --dir ${dir}`));

let purse = { coins: 0, saves: 0 };

/** @param {typeof purse} state */
async function keep(state) {
  await game.putRecord("purse", state, { process: name });
  purse = state;
}

async function restore() {
  purse = (await game.getRecord("purse")) ?? { coins: 0, saves: 0 };
  console.log(`the purse holds ${purse.coins} coins`);
}

/** @param {{coins: number}} payload */
async function add({ coins }) {
  if (!Number.isSafeInteger(coins)) throw new Refusal(400, '"coins" must be a whole number');
  if (purse.coins + coins < 0) throw new Refusal(409, `the purse holds only ${purse.coins} coins`);
  await keep({ ...purse, coins: purse.coins + coins }); // before the reply, so that no crash undoes it
  await game.call("purse.changed", { coins: purse.coins }, { event: true });
}

createInterface({ input: process.stdin }).on("line", (line) => {
  const hasFocus = new Map([["focus", true], ["blur", false]]).get(line.trim());
  if (hasFocus === undefined) console.error('type "focus" or "blur"');
  else game.setFocus(hasFocus).catch(warn);
});
for (const signal of ["SIGINT", "SIGTERM"]) {
  process.once(signal, () => (game.state === "connected" ? game.quit().catch(warn) : fail(1, "there is no node to quit")));
}

game.subscribe("lifecycle.stopped", () => process.exit(0));
game.closed.then((cause) => fail(1, `${cause?.message}`));

// The client joins again on each new connection, so the purse outlasts a crash of the node.
await game.join({
  name,
  commands: { "purse.add": add },
  queries: { "purse.get": () => purse },
  barriers: {
    boot: restore,
    load: restore,
    scene: ({ scenes = [] }) => console.log(`entering ${JSON.stringify(scenes)}`),
    save: () => keep({ ...purse, saves: purse.saves + 1 }),
    quit: () => console.log("the game is saved, and quits"),
  },
}).catch((error) => fail(1, error.message));
