// Payloads as JavaScript values. JSON alone would round a 64-bit number, and has no NaN.

import { parse, stringify } from "lossless-json";
import { Refusal } from "./refusal.js";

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

/**
 * @param {string} kind
 * @param {any} number
 */
function spell(kind, number) {
  if (kind === "!float") return Number.isFinite(number) ? number : String(number);
  if (Number.isInteger(number) && !Number.isSafeInteger(number)) throw new Refusal(400, `the number ${number} may have been rounded: give a bigint`);
  return kind === "!quoted-big" ? String(number) : number;
}

/**
 * Throws for what JSON would turn into null or {}, which the game would take for zero.
 * @this {unknown} what has the value
 * @param {string} name
 * @param {any} value
 */
function refuseLosses(name, value) {
  const refusal = (/** @type {string} */ what) => new Refusal(400, `${name ? `"${name}" in the payload` : "the payload"} is ${what}`);
  if (typeof value === "number" && !Number.isFinite(value)) throw refusal(`${value}, which only a float of the game's can be`);
  if (value === undefined && Array.isArray(this)) throw refusal("undefined");
  if (value instanceof Date && Number.isNaN(value.getTime())) throw refusal("an invalid Date");
  if (value instanceof Object && Symbol.iterator in value && !Array.isArray(value)) throw refusal(`a ${value.constructor.name}: give a plain object or array`);
  return value;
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
    const json = this.#convert(form, value, spell);
    return stringify(json === undefined ? {} : json, refuseLosses) ?? "{}";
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
    if (typeof value !== "object" || Symbol.iterator in value) return value; // which will be refused
    const formOf = (/** @type {string} */ name) => (form.members && Object.hasOwn(form.members, name) ? form.members[name] : form.rest);
    return Object.fromEntries(Object.entries(value).map(([name, member]) => [name, this.#convert(formOf(name), member, number)]));
  }
}
