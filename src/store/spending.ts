import { sql } from "kysely";
import type { Database } from "./schema.ts";

/** Tokens that Keeprate has spent on its own questions, by UTC day. */
export class Spending {
  constructor(private readonly database: Database) {}

  async today(): Promise<number> {
    const row = await this.database.selectFrom("spending").select("tokens").where("day", "=", day()).executeTakeFirst();
    return row?.tokens ?? 0;
  }

  async add(tokens: number): Promise<void> {
    const total = sql<number>`${sql.ref("spending.tokens")} + ${tokens}`;
    await this.database
      .insertInto("spending")
      .values({ day: day(), tokens })
      .onConflict((conflict) => conflict.column("day").doUpdateSet({ tokens: total }))
      .execute();
  }
}

function day(): string {
  return new Date().toISOString().slice(0, 10);
}
