// Plays a level of Sokoban through a kill of its host. The arguments are the program, a data folder, a file of levels and the moves.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { setTimeout } from "node:timers/promises";
import { connect, Refusal, type Got } from "sokoban-client";

const [program, dir, levels, moves] = process.argv.slice(2);
const start = () => spawn(program, ["run", "--dir", dir, "--levels", levels, "--exit-with-parent"], { stdio: ["pipe", "ignore", "inherit"] });
const url = async () => JSON.parse(await readFile(`${dir}/node.json`, "utf8")).url as string;
async function until(done: () => unknown) {
  while (!(await done())) await setTimeout(5);
}

let host = start();
await until(() => url().catch(() => ""));
await assert.rejects(connect({ url, password: "wrong" }), (error) => error instanceof Refusal && error.code === 403);
const states: string[] = [];
const game = await connect({ url, onState: (state, cause) => states.push(cause ? `${state} for a cause` : state) });

// What a callback throws is the program's own affair, and leaves the connection as it was.
const thrown = once(process, "uncaughtException");
const unwatch = game.watch("sokoban.get", {}, () => assert.fail("on purpose"));
assert.equal((await thrown)[0].message, "on purpose");
unwatch();
await game.call("sokoban.get");
assert.deepEqual(states.slice(), ["connected"]);

let board: Got.Status | undefined;
let ended = false;
let solved = 0;
game.watch("sokoban.get", {}, (answer) => (board = answer), { onEnd: () => (ended = true) });
game.subscribe("sokoban.solved", () => solved++);

let mine = { score: 2n ** 63n + 1n };
let boots = 0;
await game.join({
  name: "ui",
  barriers: {
    boot: () => boots++,
    save: () => game.putRecord("mine", mine, { process: "ui" }),
    load: async () => (mine = (await game.getRecord("mine"))!),
  },
});

// @ts-expect-error: the member is dir
await assert.rejects(game.call("sokoban.move", { way: "l" }), (error) => error instanceof Refusal && error.code === 400);

const calls = [...moves.slice(0, -1)].map((dir) => game.call("sokoban.move", { dir }));
await calls[1];
host.kill("SIGKILL");
await once(host, "exit");
host = start();
await Promise.all(calls);
await until(() => boots === 2);
assert.deepEqual([states[1], states.at(-1)], ["reconnecting for a cause", "connected"]);
await game.call("sokoban.move", { dir: moves.at(-1) });
await until(() => board?.solved && solved);
assert.equal(board?.moves, moves.length);
assert.deepEqual(board, await game.call("sokoban.get"));

await game.call("save.write", { slot: "won" });
mine = { score: 0n };
await game.call("save.load", { slot: "won" });
assert.equal(mine.score, 2n ** 63n + 1n);
const [slot] = await game.call("save.list", { slot: "won" });
assert.equal(typeof slot.play_time_ns, "bigint");
assert.equal(await game.getRecord("lost"), undefined);

await game.setFocus(false);
assert.equal((await game.call("application.get", { subject: "focus" })).has_focus, false);
const exit = once(host, "exit");
await game.quit();
assert.deepEqual(await exit, [0, null]);
await until(() => ended);
await game.close();
console.log("solved");
