// Hears a private event of the shop in shop_test.go, through a client for players. The argument is the owner's URL.

import assert from "node:assert/strict";
import { connect } from "shop-client";

const game = await connect({ url: process.argv[2], player: "ann", password: "any" });
const owed = new Promise<bigint>((hear) => game.subscribe("shop.owed", hear));
await game.call("shop.owe", 1);
assert.equal(await owed, 1n);
// @ts-expect-error it is not for players
assert.throws(() => game.subscribe("lifecycle.stopped", () => {}), /bus.ForOnePlayer/);
console.log("done");
process.exit(0);
