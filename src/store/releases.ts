import type { Selectable } from "kysely";
import { RequestError } from "../core/errors.ts";
import type { GateResult, Release } from "../core/nouns.ts";
import type { Database, Tables } from "./schema.ts";

export class Releases {
  constructor(private readonly database: Database) {}

  /** Adds a candidate. Releases are numbered r0, r1 and so on, so call this in a transaction. */
  async add(origin: Pick<Release, "model" | "checkpoint" | "parent">): Promise<Release> {
    const id = `r${(await this.list()).length}`;
    await this.database
      .insertInto("releases")
      .values({ ...origin, id, status: "candidate", createdAt: Date.now() })
      .execute();
    return this.get(id);
  }

  async list(): Promise<Release[]> {
    return (await this.all().orderBy("createdAt").execute()).map(toRelease);
  }

  async get(id: string): Promise<Release> {
    const row = await this.all().where("id", "=", id).executeTakeFirst();
    if (!row) throw new RequestError(`There is no release ${id}.`, { status: 404, field: "release" });
    return toRelease(row);
  }

  async live(): Promise<Release> {
    return toRelease(await this.all().where("status", "=", "live").executeTakeFirstOrThrow());
  }

  async lastShipped(model: string): Promise<Release | undefined> {
    const shipped = this.all().where("model", "=", model).where("shippedAt", "is not", null);
    const row = await shipped.orderBy("shippedAt", "desc").executeTakeFirst();
    return row && toRelease(row);
  }

  /** Call this in a transaction, so that there is never a moment with no live release. */
  async makeLive(id: string): Promise<void> {
    const releases = this.database.updateTable("releases");
    await releases.set({ status: "retired" }).where("status", "=", "live").execute();
    await releases.set({ status: "live", shippedAt: Date.now() }).where("id", "=", id).execute();
  }

  async recordGate(id: string, gate: GateResult): Promise<void> {
    const release = this.database.updateTable("releases").where("id", "=", id);
    await release.set({ gate: JSON.stringify(gate) }).execute();
    if (gate.verdict === "fail") await release.set({ status: "rejected" }).where("status", "=", "candidate").execute();
  }

  private all() {
    return this.database.selectFrom("releases").selectAll();
  }
}

function toRelease({ gate, shippedAt: _, ...release }: Selectable<Tables["releases"]>): Release {
  return { ...release, gate: gate ? JSON.parse(gate) : null };
}
