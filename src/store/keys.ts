import { sha256 } from "../core/hash.ts";
import type { Database } from "./schema.ts";

/** Only a key's hash is stored. */
export class Keys {
  constructor(private readonly database: Database) {}

  async add(key: string): Promise<void> {
    await this.database
      .insertInto("keys")
      .values({ hash: sha256(key), createdAt: Date.now() })
      .execute();
  }

  async has(key: string): Promise<boolean> {
    return !!(await this.database.selectFrom("keys").select("hash").where("hash", "=", sha256(key)).executeTakeFirst());
  }

  async isEmpty(): Promise<boolean> {
    return !(await this.database.selectFrom("keys").select("hash").limit(1).executeTakeFirst());
  }
}
