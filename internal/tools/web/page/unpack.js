// Puts a program together from the streams that pack.go cuts it into, which says what they are.

const [BEFORE, AFTER, OPCODES, BRANCHES, CALLS, OFFSETS, CONSTANTS] = [0, 1, 2, 3, 4, 5, 6];
const LONG_CONSTANT = 5;
const STREAMS = CONSTANTS + LONG_CONSTANT;
const MORE = 0x80;

/** The stream of the number that follows each opcode. */
const streamOf = new Uint8Array(256)
  .fill(OPCODES)
  .fill(BRANCHES, 0x0c, 0x0e)
  .fill(CALLS, 0x10, 0x11)
  .fill(OFFSETS, 0x28, 0x3f)
  .fill(CONSTANTS, 0x41, 0x43);

/** @param {ArrayBuffer} packed which is no longer gzipped */
export function unpack(packed) {
  const [bytes, lengths] = [new Uint8Array(packed), new DataView(packed)];
  const next = Uint32Array.from({ length: STREAMS + 1 }); // where each stream goes on
  next[0] = 4 * (STREAMS + 1);
  for (let stream = 0; stream < STREAMS; stream++) next[stream + 1] = next[stream] + lengths.getUint32(4 * stream, true);

  const program = new Uint8Array(lengths.getUint32(4 * STREAMS, true));
  const [before, after] = [BEFORE, AFTER].map((stream) => bytes.subarray(next[stream], next[stream + 1]));
  const end = program.length - after.length;
  program.set(before);
  program.set(after, end);

  const last = new Uint8Array(STREAMS * LONG_CONSTANT);
  for (let at = before.length; at < end;) {
    let stream = streamOf[(program[at++] = bytes[next[OPCODES]++])];
    if (stream === OFFSETS && at < end) program[at++] = bytes[next[OPCODES]++];
    if (stream === OPCODES || at === end) continue;
    if (stream === CONSTANTS) stream = bytes[next[OPCODES]++];
    const counts = stream === BRANCHES || stream === STREAMS - 1;
    for (let i = 0, byte = MORE; byte & MORE && at < end; i++) {
      byte = bytes[next[stream]++];
      const place = stream * LONG_CONSTANT + i;
      if (counts && i < LONG_CONSTANT) last[place] = byte = (byte & MORE) | ((byte + last[place]) & (MORE - 1));
      program[at++] = byte;
    }
  }
  return program;
}
