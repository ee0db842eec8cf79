import type { Cycle } from "../core/nouns.ts";
import type { Database } from "./schema.ts";

export class Cycles {
  constructor(private readonly database: Database) {}

  async save(cycle: Cycle): Promise<void> {
    const record = JSON.stringify(cycle);
    await this.database
      .insertInto("cycles")
      .values({ id: cycle.id, record })
      .onConflict((conflict) => conflict.column("id").doUpdateSet({ record }))
      .execute();
  }

  /** Newest first. */
  async recent(limit: number): Promise<Cycle[]> {
    const rows = await this.database
      .selectFrom("cycles")
      .select("record")
      .orderBy("number", "desc")
      .limit(limit)
      .execute();
    return rows.map(({ record }) => JSON.parse(record));
  }

  async get(id: string): Promise<Cycle | undefined> {
    const row = await this.database.selectFrom("cycles").select("record").where("id", "=", id).executeTakeFirst();
    return row && JSON.parse(row.record);
  }
}
