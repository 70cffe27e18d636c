// Reads the moments of the watch row from standard input, as JSON. It plays them through @colyseus/schema,
// checks the decoder's copy after each, and prints the mean size of a patch, as it is and deflated.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { deflateRawSync } from "node:zlib";
import { Decoder, Encoder, schema, t } from "@colyseus/schema";

/** @type {{id: number, x: number, y: number, hp: number}[][]} */
const [first, ...later] = JSON.parse(readFileSync(0, "utf8"));

const Entity = schema({ id: t.uint16(), x: t.float64(), y: t.float64(), hp: t.uint8() }, "Entity");
const Field = schema({ entities: t.array(Entity) }, "Field");

Encoder.BUFFER_SIZE = 1 << 20;
const field = new Field();
for (const entity of first) field.entities.push(new Entity(entity));
const encoder = new Encoder(field);
const decoder = new Decoder(new Field());
decoder.decode(encoder.encodeAll());
encoder.discardChanges();

let plain = 0;
let deflated = 0;
for (const entities of later) {
  entities.forEach((entity, i) => Object.assign(field.entities[i], entity)); // only a new value counts as a change
  const patch = encoder.encode();
  plain += patch.length;
  deflated += deflateRawSync(patch).length;
  decoder.decode(patch);
  encoder.discardChanges();
  assert.deepEqual(decoder.state.toJSON(), { entities });
}
console.log(JSON.stringify({ plain: Math.round(plain / later.length), deflated: Math.round(deflated / later.length) }));
