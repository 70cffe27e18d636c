// Prints, as a JSON array, the errors in the AsyncAPI document on the standard input.

import { text } from "node:stream/consumers";
import { Parser } from "@asyncapi/parser";

const { diagnostics } = await new Parser().parse(await text(process.stdin));
const errors = diagnostics.filter(({ severity }) => severity === 0);
console.log(JSON.stringify(errors.map(({ path, message }) => `${path.join("/")}: ${message}`)));
