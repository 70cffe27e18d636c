// Payloads as JavaScript values. JSON alone would round a 64-bit number, and has no NaN.

import { parse, stringify } from "lossless-json";

/**
 * What a payload's numbers are. A string names a type of the game, and parts with no such numbers are left out.
 * @typedef {"!big" | "!float" | "!quoted-big" | string | {items?: Form, members?: Record<string, Form>, rest?: Form}} Form
 */

const mayBeRounded = /(^|[^\d.])\d{16}/;

/**
 * Reads JSON, with a bigint for each whole number that a number would round.
 * @param {string} text
 * @returns {any}
 */
export function read(text) {
  if (!mayBeRounded.test(text)) return JSON.parse(text || "{}"); // which is many times as fast
  return parse(text, null, (digits) => (/^-?\d+$/.test(digits) && !Number.isSafeInteger(Number(digits)) ? BigInt(digits) : Number(digits)));
}

/** Turns payloads into values and back, by the forms of one game's types. */
export class Values {
  #types;

  /** @param {Record<string, Form>} types */
  constructor(types) {
    this.#types = types;
  }

  /**
   * @param {Form | undefined} form
   * @param {unknown} json as `read` gives it. It is left as it is
   * @returns {any}
   */
  from(form, json) {
    return this.#convert(form, json, (kind, value) => (kind === "!float" ? Number(value) : BigInt(value)));
  }

  /**
   * @param {Form | undefined} form
   * @param {unknown} value
   */
  text(form, value) {
    const json = this.#convert(form, value, (kind, number) => (kind === "!quoted-big" || (kind === "!float" && !Number.isFinite(number)) ? String(number) : number));
    return stringify(json === undefined ? {} : json) ?? "{}";
  }

  /**
   * @param {Form | undefined} form
   * @param {any} value
   * @param {(kind: string, number: any) => unknown} number
   * @returns {unknown}
   */
  #convert(form, value, number) {
    if (form === undefined || value === null || value === undefined) return value;
    if (typeof form === "string") return form.startsWith("!") ? number(form, value) : this.#convert(this.#types[form], value, number);
    if (Array.isArray(value)) return value.map((item) => this.#convert(form.items, item, number));
    if (typeof value !== "object") return value; // the game will refuse it
    const formOf = (/** @type {string} */ name) => (form.members && Object.hasOwn(form.members, name) ? form.members[name] : form.rest);
    return Object.fromEntries(Object.entries(value).map(([name, member]) => [name, this.#convert(formOf(name), member, number)]));
  }
}
