// Writes src/catalogue.ts from the `op.list` of the daemon at $CLMUX_SOCKET, or with --check only
// compares them. It needs a built package, which says whose shapes it can work out.
import { readFileSync, writeFileSync } from "node:fs";
import { connect } from "../dist/index.js";
import { shapeRuleOf } from "../dist/shapes.js";

const TARGET = new URL("../src/catalogue.ts", import.meta.url);
/** Connection and DeviceBuffer write these for themselves. */
const OWN_FUNCTIONS = ["map"];
const OWN_METHODS = ["transpose"];
const PARAM_TYPES = { flag: "boolean", dtype: "D", text: "string", list: "List" };

const literal = (value) =>
  JSON.stringify(value)
    .replace(/"(\w+)":/g, "$1: ")
    .replace(/,(?=\S)/g, ", ");
const camelCase = (name) => name.replace(/_(.)/g, (_, letter) => letter.toUpperCase());
const methodsOf = (op) => [op.name, ...op.aliases].map(camelCase);
const unlessEmpty = (items) => (Object.keys(items).length > 0 ? items : undefined);

/** The distinct tables of result dtypes, by their text. */
const tables = new Map();

function tablesOf(op) {
  return [op, ...op.outputs].map(({ results }) => {
    if (!tables.has(literal(results))) tables.set(literal(results), `RESULTS_${tables.size}`);
    return tables.get(literal(results));
  });
}

function entryOf(op) {
  const names = (params) => unlessEmpty(params.map((param) => param.name));
  const defaults = op.params.filter((param) => "default" in param);
  return {
    name: op.name,
    methods: methodsOf(op),
    inputs: unlessEmpty(
      op.in.map(({ name, scalar, dtypes }) => ({
        name,
        scalar: scalar || undefined,
        ownDtype: dtypes && true,
      })),
    ),
    variadic: op.variadic || undefined,
    params: names(op.params),
    required: names(op.params.filter((param) => param.required)),
    defaults: unlessEmpty(Object.fromEntries(defaults.map((each) => [each.name, each.default]))),
    elementwise: op.elementwise || undefined,
    updates: op.updates || undefined,
  };
}

function optionsOf(op, takesOut) {
  const fields = op.params.map(({ name, type, required, choices }) => {
    const written = choices?.map(literal).join(" | ") ?? PARAM_TYPES[type] ?? "Scalar";
    return `${name}${required ? "" : "?"}: ${written}`;
  });
  if (takesOut) fields.push("out?: Out");
  const isRequired = op.params.some((param) => param.required);
  return fields.length > 0 ? [`options${isRequired ? "" : "?"}: { ${fields.join("; ")} }`] : [];
}

/** As a method of a buffer, the first argument is `this`. */
function signatureOf(op, isMethod) {
  const [generics, args, shared] = [[], [], []];
  if (op.updates) {
    generics.push("Out extends DeviceBuffer");
    args.push(["target", "Out"]);
  }
  for (const [at, input] of op.in.entries()) {
    const isList = op.variadic && at === op.in.length - 1;
    const hasSay = !input.dtypes && !op.updates;
    const bound = input.scalar ? "Operand" : "DeviceBuffer";
    const type = hasSay ? `In${at}` : bound;
    if (hasSay) generics.push(`${type} extends ${bound}`);
    // Twice, since the items of a list may differ in their dtypes.
    if (hasSay) shared.push(...(isList ? [type, type] : [type]));
    args.push([input.name, isList ? `readonly ${type}[]` : type]);
  }
  const dtype = op.params.find((param) => param.type === "dtype");
  if (dtype) generics.push(`D extends Dtype = ${dtype.default ? literal(dtype.default) : "never"}`);
  const takesOut = !op.updates && op.outputs.length === 0;
  if (takesOut) generics.push("Out extends DeviceBuffer = never");

  const rest = `[${shared.join(", ")}], ${dtype ? "D" : "never"}${takesOut ? ", Out" : ""}`;
  const results = tablesOf(op).map((table) => `Result<typeof ${table}, ${rest}>`);
  const names = ["values", ...op.outputs.map((output) => output.name)];
  const all =
    results.length === 1
      ? results[0]
      : `[${results.map((each, at) => `${names[at]}: ${each}`).join(", ")}]`;
  const returned = op.updates ? "Out" : shapeRuleOf(entryOf(op)) ? all : `Promise<${all}>`;
  const listed = args.map(([name, type], at) => `${isMethod && at === 0 ? "this" : name}: ${type}`);
  return `<${generics.join(", ")}>(${[...listed, ...optionsOf(op, takesOut)].join(", ")}): ${returned}`;
}

function declare(title, ops, isMethod) {
  const lines = [];
  const groups = new Map();
  for (const op of ops) {
    const [name, ...aliases] = methodsOf(op);
    const [group, member] = name.split(".");
    if (member)
      groups.set(group, [...(groups.get(group) ?? []), `    ${member}${signatureOf(op)};`]);
    else lines.push(`  ${name}${signatureOf(op, isMethod)};`);
    for (const alias of aliases) lines.push(`  ${alias}: ${title}["${name}"];`);
  }
  for (const [group, members] of groups) lines.push(`  readonly ${group}: {`, ...members, "  };");
  return `export interface ${title} {\n${lines.join("\n")}\n}`;
}

function render({ ops: listed, promotion, scalars }) {
  const ops = listed.filter((op) => !OWN_FUNCTIONS.includes(op.name));
  const hasMethod = (op) =>
    (op.updates || op.in.length > (op.variadic ? 1 : 0)) && !OWN_METHODS.includes(op.name);
  const rows = (table) =>
    Object.entries(table)
      .map(([key, row]) => `  ${key}: ${literal(row)},\n`)
      .join("");
  const entries = ops.map(
    (op) => `  ${literal(entryOf(op)).slice(0, -1)}, results: [${tablesOf(op).join(", ")}]},\n`,
  );
  return `// Written by \`npm run catalogue\` from a daemon's op.list. Do not edit it.
import type { DeviceBuffer } from "./buffer.js";
import type { Dtype, Scalar } from "./dtype.js";
import type { List, Operand, Operation, Result } from "./signatures.js";

export const PROMOTION = {\n${rows(promotion)}} as const;

export const SCALARS = {\n${rows(scalars)}} as const;

${[...tables].map(([table, name]) => `const ${name} = ${table} as const;`).join("\n")}

export const OPERATIONS: readonly Operation[] = [\n${entries.join("")}];

/** The built-in operations, as methods of a connection. */
${declare("Functions", ops, false)}

/** The same as methods of their first argument. */
${declare("Methods", ops.filter(hasMethod), true)}
`;
}

const gpu = await connect();
const text = render(await gpu.call("op.list", { promote: true }));
await gpu.close();
if (!process.argv.includes("--check")) writeFileSync(TARGET, text);
else if (text !== readFileSync(TARGET, "utf8"))
  throw new Error("src/catalogue.ts is behind op.list; start a daemon and `npm run catalogue`");
