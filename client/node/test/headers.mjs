// A program's headers come from this process's files.
import assert from "node:assert/strict";
import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, relative } from "node:path";
import { test } from "node:test";
import { failure, open } from "./support.mjs";

test("headers are found beside the source, through -I and by name", async (t) => {
  const gpu = await open(t);
  const folder = await mkdtemp(join(tmpdir(), "clmux héaders "));
  t.after(() => rm(folder, { recursive: true }));
  await mkdir(join(folder, "more"));
  await writeFile(join(folder, "beside.h"), "#include <far.h>\n");
  await writeFile(join(folder, "more/far.h"), '#include "given.h"\n#error GIVEN\n');

  const options = `-I "${relative(".", join(folder, "more"))}"`;
  const settings = { path: join(folder, "k.cl"), headers: { "given.h": "" } };
  await assert.rejects(
    gpu.build('#include "beside.h"', options, settings),
    failure("build_failed", /more\/far\.h:2:.*GIVEN/),
  );
  await assert.rejects(gpu.build("", "", { header: {} }), failure("invalid_argument", /header/));
});
