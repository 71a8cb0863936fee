// Prints a record's fmap-1 digest. Usage: node digest.mjs RECORD
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";

// RFC 8785 is JSON.stringify with sorted keys.
const canonical = (value) =>
  Array.isArray(value) ? `[${value.map(canonical)}]`
  : value === null || typeof value !== "object" ? JSON.stringify(value)
  : `{${Object.keys(value).sort().map((key) => `${JSON.stringify(key)}:${canonical(value[key])}`)}}`;

const { sha256, ...record } = JSON.parse(readFileSync(process.argv[2], "utf8"));
for (const stage of Object.values(record.verification).filter((member) => member?.stdout !== undefined)) {
  delete stage.elapsed_ms;
  delete stage.observations;
}
console.log(createHash("sha256").update(canonical(record)).digest("hex"));
