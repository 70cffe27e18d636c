// Visits the shop of shop_test.go. The arguments are the name of a part, and the owner's URL.

import assert from "node:assert/strict";
import { setTimeout } from "node:timers/promises";
import { connect, type Got, type Options } from "shop-client";

const [part, url] = process.argv.slice(2);
const asPlayer = (more?: Partial<Options>) => connect({ url, player: "ann", password: "any", ...more });
async function until(done: () => unknown) {
  while (!done()) await setTimeout(1);
}

const parts: Record<string, () => Promise<unknown>> = {
  async values() {
    const game = await connect({ url });
    const inner: Got.Everything = { "a */ name": "", Big: 0n, Quoted: 0n, Huge: null, Speeds: [], By: {}, Held: null, Place: { X: 0, Y: 0 }, Next: null };
    const sent: Got.Everything = {
      "a */ name": "é😀\u2028\r\n:12345678901234567890",
      Big: 2n ** 64n - 1n,
      Quoted: -(2n ** 63n),
      Huge: 2n ** 80n,
      Speeds: [NaN, -Infinity, 1e20, 0.1 + 0.2],
      Note: "note",
      By: Object.fromEntries([["__proto__", 2n ** 53n + 1n], ["constructor", 1n]]),
      Held: { sack: { Items: [{ sword: { Edge: 3 } }, null] } },
      Place: { X: 0.5, Y: -1 },
      Next: inner,
    };
    for (const value of [sent, inner]) assert.deepEqual(await game.call("shop.echo", value), value);
  },

  async patches() {
    const game = await connect({ url });
    let [want, seen] = [Array.from({ length: 20_000 }, (_, i) => `é${i}`).join(""), ""];
    await game.call("shop.write", { Text: want });
    game.watch("shop.sign", {}, (sign) => (seen = sign));
    for (let i = 0; i < 60; i++) {
      const edit = { At: (i * 7919) % 100_000, Cut: i % 5, Text: `ü${"x".repeat(i * 3)}` };
      want = want.slice(0, edit.At) + edit.Text + want.slice(edit.At + edit.Cut);
      await game.call("shop.write", edit);
      await until(() => seen === want);
    }
  },

  async backlog() {
    const calls: Promise<unknown>[] = [];
    const game = await asPlayer({
      onState(state) {
        while (state === "reconnecting" && calls.length < 100) calls.push(game.call("shop.sell", calls.length));
      },
    });
    const seen = [-1, -1, -1]; // when these begin again all at once, the rate turns some away
    for (const i of seen.keys()) {
      game.watch("shop.sales", {}, (sales) => (seen[i] = sales.length), { onEnd: () => assert.fail("a watch has ended") });
      await until(() => seen[i] === 0);
      await setTimeout(50);
    }
    calls.push(game.call("shop.sell", 0));
    await until(() => calls.length === 100);
    await Promise.all(calls);
    await until(() => seen.every((sales) => sales === 100));
  },

  async burst() {
    const game = await asPlayer();
    const sales = Array.from({ length: 30 }, (_, i) => i);
    await Promise.all(sales.map((i) => game.call("shop.sell", i)));
    assert.deepEqual(await game.call("shop.sales"), sales);
  },

  async mistakes() {
    await assert.rejects(connect({ url: "localhost:4222" }), /starting with nats:/);
    await assert.rejects(asPlayer({ password: "wrong" }), { code: 403, message: /password is wrong/ });
    await assert.rejects(connect({ url: url.replace(/\/\/.*@/, "//ann:any@") }), { code: 403, message: /the option player/ });

    const game: any = await connect({ url });
    for (const topic of ["app.shop.sell", "shop.", "shop. sell"]) await assert.rejects(game.call(topic, 1), /DOMAIN.VERB, with no namespace/);
    assert.throws(() => game.watch("shop.sales", () => {}), /a payload/);
    const lossy = [{ Big: NaN }, { Big: 2 ** 60 }, { Huge: Infinity }, { Held: { sword: { Edge: NaN } } }, { By: new Map([["a", 1n]]) }, { Speeds: [undefined] }];
    for (const members of lossy) await assert.rejects(game.call("shop.echo", { "a */ name": "", ...members }), { code: 400 });
    await assert.rejects(game.call("shop.write", { At: NaN }), { code: 400, message: /"At" in the payload is NaN/ });
    await assert.rejects(game.putRecord("bag", { items: new Set([1]) }), /"items" in the payload is a Set/);
  },

  async quit() {
    const game = await connect({ url });
    await new Promise<void>((onEnd) => game.watch("shop.sales", {}, () => game.quit().catch(() => {}), { onEnd }));
  },

  async silence() {
    const game = await asPlayer();
    void game.call("shop.sell", 0);
    await until(() => game.state === "reconnecting");
  },

  async takeover() {
    await assert.rejects(asPlayer({ player: "bob" }), /no host is there/);
    await (await asPlayer()).call("shop.sell", 0);
  },
};

await parts[part]();
console.log("done");
process.exit(0);
