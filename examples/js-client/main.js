// A purse of coins that lives in this process, and is logged and saved by a node.
//
//   reprise-node run --dir data
//   node main.js data
//
// It is also the game's adapter: the lines "blur" and "focus" on standard input
// stand for a window's events, and Ctrl-C quits the game.

import { createInterface } from "node:readline";
import { Game, Refusal, warn } from "./reprise.js";

const name = "purse";
const dir = process.argv[2] ?? "data";

const game = await Game.connect(dir).catch((error) => {
  console.error(`no node runs in ${dir} (${error.message}); start one: reprise-node run --dir ${dir}`);
  process.exit(2);
});

let purse = { coins: 0, saves: 0 };

/** @param {typeof purse} state */
async function keep(state) {
  await game.call("record.put", { key: "purse", type: "purse", process: name, state });
  purse = state;
}

async function restore() {
  purse = (await game.stateOf("purse")) ?? { coins: 0, saves: 0 };
  console.log(`the purse holds ${purse.coins} coins`);
}

/** @param {{coins: number}} payload */
async function add({ coins }) {
  if (!Number.isSafeInteger(coins)) throw new Refusal(400, '"coins" must be a whole number');
  if (purse.coins + coins < 0) throw new Refusal(409, `the purse holds only ${purse.coins} coins`);
  await keep({ ...purse, coins: purse.coins + coins }); // before the reply, so that no crash undoes it
  await game.raise("purse.changed", { coins: purse.coins });
}

createInterface({ input: process.stdin }).on("line", (line) => {
  const has_focus = new Map([["focus", true], ["blur", false]]).get(line.trim());
  if (has_focus === undefined) console.error('type "focus" or "blur"');
  else game.call("application.changed", { subject: "focus", has_focus }).catch(warn);
});
for (const signal of ["SIGINT", "SIGTERM"]) {
  process.once(signal, () => game.call("application.quit", { subject: "application" }).catch(warn));
}

try {
  await game.serve({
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
  });
  process.exit(0);
} catch (error) {
  warn(/** @type {Error} */ (error));
  process.exit(1);
}
