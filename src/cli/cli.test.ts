import { readdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { keeprate, serving } from "../../test/support/cli.ts";
import { scratchFolder, tinyModel } from "../../test/support/fixtures.ts";
import {
  examplesSaying,
  jsonLinesFile,
  QUICK_LOOP,
  scoredTraffic,
  tasksAccepting,
} from "../../test/support/traffic.ts";

async function serve(home, ...rest) {
  const server = await serving(home, ["--model", tinyModel()], ...rest);
  onTestFinished(() => server.stop());
  return server;
}

test("a first serve makes a key, and commands find the server by its data folder", async () => {
  const home = scratchFolder();
  const server = await serve(home, {});
  const json = async (...args) => JSON.parse((await keeprate(home, [...args, "--json"])).stdout);
  const models = await fetch(`${server.url}/v1/models`, { headers: { authorization: `Bearer ${server.key}` } });
  expect(models.status).toBe(200);
  expect(statSync(join(home, "connection.json")).mode & 0o077).toBe(0);

  const examples = jsonLinesFile(examplesSaying("ok", 3));
  expect(await json("train", "--examples", examples)).toMatchObject({ method: "imitate", outcome: "held", turns: 3 });
  expect(await json("promote", "r1")).toMatchObject({ status: "live" });
  expect(await json("turns")).toMatchObject(
    [100, 101, 102].map((index) => ({ prompt: `q${index}`, state: "trained" })),
  );
  expect((await keeprate(home, ["status"])).stdout).toContain("3 trained on");
  expect((await keeprate(home, ["releases"])).stdout).toMatch(/r1 +live/);
  expect((await keeprate(home, ["serve", "--model", tinyModel()])).stderr).toContain("Another server is using");

  expect((await server.stop()).exitCode).toBe(0);
  expect(await keeprate(home, ["status"])).toMatchObject({ exitCode: 1, stderr: expect.stringContaining("No server") });
});

test("killed while it trains and again while it gates, a cycle resumes and trains on each turn once", async () => {
  const home = scratchFolder();
  const gate = { tasks: jsonLinesFile(tasksAccepting("unlikely", 400)), margin: 0.5 };
  writeFileSync(join(home, "keeprate.yaml"), JSON.stringify({ ...QUICK_LOOP, gate, training: { batchTurns: 1 } }));
  let server = await serve(home);
  await scoredTraffic(server, 100);
  const { id } = await server.api.post("/api/cycles");
  const until = (expected) =>
    vi.waitFor(async () => expect(await server.api.get(`/api/cycles/${id}`)).toMatchObject(expected), {
      timeout: 30_000,
      interval: 10,
    });

  for (const activity of ["training", "evaluating r0"]) {
    await until({ progress: { activity } });
    await server.stop("SIGKILL");
    server = await serve(home);
  }
  await until({ outcome: "shipped" });

  const releases = await server.api.get("/api/releases");
  expect(releases.map(({ status }) => status)).toEqual(["retired", "live"]);
  const consumers = (await server.api.get("/api/turns")).map(({ trainedIn }) => trainedIn);
  expect(consumers).toEqual(Array(100).fill(releases[1].checkpoint));
  expect(readdirSync(join(home, "checkpoints"))).toEqual([releases[1].checkpoint]);
});
