// Made from the hub's OpenAPI file by `./dev console types`.
export interface paths {
  "/activity": {
    parameters: {
    };
    /** Who changed, started, paused or verified a pipeline, the newest first */
    get: operations["list_activity"];
  };
  "/audit": {
    parameters: {
    };
    /** Who changed what, the newest first */
    get: operations["list_audit"];
  };
  "/channels": {
    parameters: {
    };
    /** List where notifications are sent */
    get: operations["list_channels"];
    /** Add a channel */
    post: operations["create_channel"];
  };
  "/channels/{channel}": {
    parameters: {
    };
    /** Remove a channel */
    delete: operations["delete_channel"];
    /** Change a channel. Another host or port needs the password again, or an empty one */
    patch: operations["change_channel"];
  };
  "/channels/{channel}/test": {
    parameters: {
    };
    /** Send a test message, and wait until it is taken */
    post: operations["test_channel"];
  };
  "/cluster": {
    parameters: {
    };
    /** The hubs of the cluster, and what each runs */
    get: operations["get_cluster"];
  };
  "/connections/test": {
    parameters: {
    };
    /** Check a source or a target, and save nothing */
    post: operations["test_connection"];
  };
  "/connectors": {
    parameters: {
    };
    /** The kinds of system, and every setting */
    get: operations["list_connectors"];
  };
  "/cron": {
    parameters: {
    };
    /** The next five times of a cron expression */
    get: operations["preview_cron"];
  };
  "/events": {
    parameters: {
    };
    /** Server-sent events: `pipelines`, `notification`, `entities` and `job` */
    get: operations["watch_events"];
  };
  "/notifications": {
    parameters: {
    };
    /** List notifications, the newest first */
    get: operations["list_notifications"];
  };
  "/openapi.json": {
    parameters: {
    };
    /** This description */
    get: operations["get_openapi"];
  };
  "/pipelines": {
    parameters: {
    };
    /** Every pipeline, with its health */
    get: operations["list_pipelines"];
    /** Check and save a new pipeline, which may have no entities */
    post: operations["create_pipeline"];
  };
  "/pipelines/{pipeline}": {
    parameters: {
    };
    /** A pipeline's document, without its secrets */
    get: operations["get_pipeline"];
    /** Check and save a pipeline, new or in place of the old */
    put: operations["put_pipeline"];
    /** Remove a pipeline with its slot, publication and state; never target data */
    delete: operations["delete_pipeline"];
  };
  "/pipelines/{pipeline}/approve": {
    parameters: {
    };
    /** Let entities take the step that each is waiting on */
    post: operations["approve_entities"];
  };
  "/pipelines/{pipeline}/check": {
    parameters: {
    };
    /** Make every preflight check, as `rowtide check` does */
    post: operations["check_pipeline"];
  };
  "/pipelines/{pipeline}/connections": {
    parameters: {
    };
    /** The kind of its source and of each target, and what a target supports */
    get: operations["list_connections"];
  };
  "/pipelines/{pipeline}/copy": {
    parameters: {
    };
    /** Copy one snapshot of entities that are on hold, and leave them on hold */
    post: operations["copy_entities"];
  };
  "/pipelines/{pipeline}/entities": {
    parameters: {
    };
    /** Check and add entities, which are on hold until they are started */
    post: operations["add_entities"];
    /** Change settings of several entities */
    patch: operations["edit_entities"];
  };
  "/pipelines/{pipeline}/entities/{target}/{table}": {
    parameters: {
    };
    /** One entity's settings and status */
    get: operations["get_entity"];
    /** Replace its settings; another key, table, filter or columns resync it */
    put: operations["put_entity"];
    /** Remove it; its target table stays */
    delete: operations["delete_entity"];
  };
  "/pipelines/{pipeline}/entities/create-tables": {
    parameters: {
    };
    /** Make the target tables that these entries need and lack */
    post: operations["create_tables"];
  };
  "/pipelines/{pipeline}/entities/delete": {
    parameters: {
    };
    /** Remove entities; their target tables stay */
    post: operations["delete_entities"];
  };
  "/pipelines/{pipeline}/entities/preview": {
    parameters: {
    };
    /** Propose and validate mappings, with their DDL and document keys; save nothing */
    post: operations["preview_entities"];
  };
  "/pipelines/{pipeline}/entities/shared-tables": {
    parameters: {
    };
    /** Say which of these entries would go to one target table; save nothing */
    post: operations["list_shared_tables"];
  };
  "/pipelines/{pipeline}/export": {
    parameters: {
    };
    /** The same as a pipeline file */
    get: operations["export_pipeline"];
  };
  "/pipelines/{pipeline}/history": {
    parameters: {
    };
    /** Rate and lag over time, with no sample while no hub ran it */
    get: operations["get_history"];
  };
  "/pipelines/{pipeline}/jobs": {
    parameters: {
    };
    /** The last 50 jobs and each entity's latest comparison, the newest first */
    get: operations["list_jobs"];
  };
  "/pipelines/{pipeline}/jobs/{job}": {
    parameters: {
    };
    /** A job, with its result */
    get: operations["get_job"];
  };
  "/pipelines/{pipeline}/jobs/{job}/cancel": {
    parameters: {
    };
    /** End a job */
    post: operations["cancel_job"];
  };
  "/pipelines/{pipeline}/pause": {
    parameters: {
    };
    /** Pause entities, which keep their place in the journal */
    post: operations["pause_entities"];
  };
  "/pipelines/{pipeline}/preview": {
    parameters: {
    };
    /** Say what saving this file would do to the targets; save nothing */
    post: operations["preview_pipeline"];
  };
  "/pipelines/{pipeline}/quarantine": {
    parameters: {
    };
    /** A page of the rows that a target refused */
    get: operations["list_quarantine"];
  };
  "/pipelines/{pipeline}/quarantine/discard": {
    parameters: {
    };
    /** Forget those rows */
    post: operations["discard_quarantine"];
  };
  "/pipelines/{pipeline}/quarantine/retry": {
    parameters: {
    };
    /** Write those rows as the source has them now */
    post: operations["retry_quarantine"];
  };
  "/pipelines/{pipeline}/queries": {
    parameters: {
    };
    /** The queries that are running */
    get: operations["list_queries"];
    /** Run a read-only query on the source or a target */
    post: operations["run_query"];
  };
  "/pipelines/{pipeline}/queries/{query}/cancel": {
    parameters: {
    };
    /** End a query, on its server too */
    post: operations["cancel_query"];
  };
  "/pipelines/{pipeline}/queries/connections": {
    parameters: {
    };
    /** What can be queried, and in which language */
    get: operations["list_query_connections"];
  };
  "/pipelines/{pipeline}/queries/csv": {
    parameters: {
    };
    /** The same as CSV. The header Rowtide-Truncated tells of a limit, and Rowtide-Guarded-Cells of cells that got a ' in front */
    post: operations["export_query"];
  };
  "/pipelines/{pipeline}/repair": {
    parameters: {
    };
    /** The same, rewrite the rows that differ, and delete all that the source lacks */
    post: operations["repair_entities"];
  };
  "/pipelines/{pipeline}/restart": {
    parameters: {
    };
    /** Connect afresh, as after `retry.limit`; what is paused stays so */
    post: operations["restart_pipeline"];
  };
  "/pipelines/{pipeline}/resync": {
    parameters: {
    };
    /** Copy again, delete rows that the source lacks, and follow changes, even if on hold */
    post: operations["resync_entities"];
  };
  "/pipelines/{pipeline}/resync/preview": {
    parameters: {
    };
    /** Say how that resync would alter target tables; change nothing */
    post: operations["preview_resync"];
  };
  "/pipelines/{pipeline}/schedules": {
    parameters: {
    };
    /** The schedules, with their next times and latest runs */
    get: operations["list_schedules"];
  };
  "/pipelines/{pipeline}/schedules/{schedule}": {
    parameters: {
    };
    /** Add a schedule to the pipeline's file, or replace one */
    put: operations["put_schedule"];
    /** Remove a schedule; a run that has begun goes on */
    delete: operations["delete_schedule"];
  };
  "/pipelines/{pipeline}/schedules/{schedule}/run": {
    parameters: {
    };
    /** Run a schedule now; one that empties takes an editor */
    post: operations["run_schedule"];
  };
  "/pipelines/{pipeline}/source/schemas": {
    parameters: {
    };
    /** The source's schemas that have tables */
    get: operations["list_source_schemas"];
  };
  "/pipelines/{pipeline}/source/tables": {
    parameters: {
    };
    /** A page of the source's tables, by name */
    get: operations["list_source_tables"];
  };
  "/pipelines/{pipeline}/source/tables/{table}": {
    parameters: {
    };
    /** The columns of a table on the source */
    get: operations["get_source_table"];
  };
  "/pipelines/{pipeline}/start": {
    parameters: {
    };
    /** Check and start entities */
    post: operations["start_entities"];
  };
  "/pipelines/{pipeline}/start/preview": {
    parameters: {
    };
    /** Say what that start would do to the targets; start nothing */
    post: operations["preview_start"];
  };
  "/pipelines/{pipeline}/status": {
    parameters: {
    };
    /** How a pipeline and each of its entities stand */
    get: operations["get_status"];
  };
  "/pipelines/{pipeline}/targets/{target}/schemas": {
    parameters: {
    };
    /** The target's schemas that have tables */
    get: operations["list_target_schemas"];
  };
  "/pipelines/{pipeline}/targets/{target}/tables": {
    parameters: {
    };
    /** A page of the target's tables, by name */
    get: operations["list_target_tables"];
  };
  "/pipelines/{pipeline}/targets/{target}/tables/{table}": {
    parameters: {
    };
    /** The columns of a table on the target */
    get: operations["get_target_table"];
  };
  "/pipelines/{pipeline}/verify": {
    parameters: {
    };
    /** Compare target tables with the source */
    post: operations["verify_entities"];
  };
  "/pipelines/{pipeline}/wait": {
    parameters: {
    };
    /** Wait until entities have all that the source committed before */
    post: operations["wait_for_entities"];
  };
  "/session": {
    parameters: {
    };
    /** Who the caller is */
    get: operations["get_session"];
    /** Sign in, and get a session's cookie */
    post: operations["sign_in"];
    /** End the session */
    delete: operations["sign_out"];
  };
  "/session/from-link": {
    parameters: {
    };
    /** Use such a link, and get a session's cookie */
    post: operations["sign_in_by_link"];
  };
  "/session/link": {
    parameters: {
    };
    /** Make a link that signs the caller in once, within an hour. It takes a session */
    post: operations["create_sign_in_link"];
  };
  "/session/password": {
    parameters: {
    };
    /** Change one's own password, and swap all one's sessions for a new one */
    put: operations["change_password"];
  };
  "/settings/alarms": {
    parameters: {
    };
    /** When alarms are raised */
    get: operations["get_alarm_settings"];
    /** Say when alarms are raised. What is left out gets its default */
    put: operations["set_alarm_settings"];
  };
  "/settings/allowances": {
    parameters: {
    };
    /** What pipelines may use of the hub's machine */
    get: operations["get_allowances"];
    /** Say what pipelines may use. What is left out is not allowed */
    put: operations["set_allowances"];
  };
  "/setup": {
    parameters: {
    };
    /** Whether the hub lacks an admin, as a new or a restored one does */
    get: operations["get_setup"];
    /** Use a set-up link to become an admin, and sign in */
    post: operations["set_up"];
  };
  "/tokens": {
    parameters: {
    };
    /** List one's own API tokens. An admin sees everyone's */
    get: operations["list_tokens"];
    /** Make an API token. It takes a session, not another token */
    post: operations["create_token"];
  };
  "/tokens/{token}": {
    parameters: {
    };
    /** Revoke one of one's own tokens, by its id. An admin may revoke any */
    delete: operations["revoke_token"];
  };
  "/users": {
    parameters: {
    };
    /** List the users */
    get: operations["list_users"];
    /** Add a user */
    post: operations["create_user"];
  };
  "/users/{user}": {
    parameters: {
    };
    /** Remove a user, with the user's sessions and tokens */
    delete: operations["delete_user"];
    /** Change a user's role or password. A new password ends the user's sessions */
    patch: operations["change_user"];
  };
}
export type webhooks = Record<string, never>;
export interface components {
  schemas: {
    Activity: {
      /** @description The operation's id, `failed_sign_in` or `setup_link`. */
      action: string;
      detail: string;
      /** @description Rises with time. */
      id: string;
      /** @description What it was done to. */
      subject: string;
      /** Format: date-time */
      time: string;
      user: string;
    };
    AlarmSettings: {
      /** @description The share of the journal's limit that raises one. Default 80. */
      journal_percent?: number;
      /** @description The lag that raises an alarm. Default 300. */
      lag_seconds?: number;
      /** @description To send in the query of a change. In its body it is ignored. */
      revision?: string;
      /** @description How long a trouble must last to be told, and be gone to count as over. Default 10. */
      settle_seconds?: number;
    };
    Allowances: {
      /** @description Absolute paths of folders whose files may be read. */
      folders?: string[];
      /** @description Whether a pipeline may log in as the hub itself: by its cloud role, its password files or a Unix socket. */
      hub_identity?: boolean;
      /** @description Whether a pipeline may run a program. */
      programs?: boolean;
      /** @description To send in the query of a change. In its body it is ignored. */
      revision?: string;
      /** @description Names for ${NAME}. `SHOP_*` is all that start so. */
      variables?: string[];
    };
    AuditEntry: {
      /** @description The operation's id, `failed_sign_in` or `setup_link`. */
      action: string;
      /** @description The client's. */
      address: string;
      detail: string;
      /** @description Rises with time. */
      id: string;
      /** @description What it was done to. */
      subject: string;
      /** Format: date-time */
      time: string;
      /** @description The id of the API token that was used, if any. */
      token: string;
      user: string;
    };
    Channel: {
      /** @description A file on the hub, for a receiver with a private authority. */
      ca_file: string;
      /** @description Mail's sender. */
      from: string;
      has_password: boolean;
      /** @description Empty means all. */
      kinds: components["schemas"]["NotificationKind"][];
      name: string;
      /** @description The URL's scheme, host and port. */
      origin: string;
      /** @description Empty means all. */
      pipelines: string[];
      /** @description Why the last try failed, or which pipelines of its filter do not exist. */
      problem: components["schemas"]["Problem"] | null;
      /** @description To send in the query of a change. */
      revision: string;
      /** @description Whether smtp:// insists on STARTTLS, as it does by default. */
      tls: boolean;
      /** @description Mail's recipients. */
      to: string[];
      /** @enum {string} */
      type: "webhook" | "slack" | "mail";
      /** @description To log in with. */
      user: string;
    };
    Check: {
      name: string;
      /** @enum {string} */
      outcome: "passed" | "warning" | "failed";
      problem: components["schemas"]["Problem"] | null;
      /** @description `source`, a target or an entity. */
      subject: string;
    };
    Checks: {
      checks: components["schemas"]["Check"][];
      ok: boolean;
    };
    Cluster: {
      hubs: components["schemas"]["ClusterHub"][];
      /** @description False for a hub on its own, which lists none. */
      is_cluster: boolean;
      shares: number;
    };
    ClusterHub: {
      /** @description It sends the notifications. */
      is_keeper: boolean;
      /** @description It has answered this request. */
      is_this: boolean;
      /** Format: date-time */
      joined: string;
      name: string;
      runs: components["schemas"]["ClusterWork"][];
      /** @description Those that Kafka has given it. */
      shares: number;
      /** @enum {string} */
      state: "up" | "leaving" | "lost";
      url: string;
    };
    ClusterWork: {
      /** @description The entities that it writes. */
      lanes: string[];
      /** @description It runs the capture, jobs and schedules. */
      leads: boolean;
      pipeline: string;
    };
    ConnectFailure: {
      error_code: number;
      message: string;
    };
    Connector: {
      /** @description Some that a column's `type` can name. */
      column_types: string[];
      /** @description For the URL's path. Empty where it has none. */
      database_word: string;
      /** @description What an entity can say about its table there. */
      entity: components["schemas"]["Setting"][];
      name: string;
      /** @description The usual one. */
      port: number;
      schemes: string[];
      /** @description Null if it cannot be a source. */
      source: components["schemas"]["Setting"][] | null;
      /** @description Such as `collection` or `topic`. */
      table_word: string;
      /** @description Null if it cannot be a target. */
      target: components["schemas"]["Setting"][] | null;
      title: string;
    };
    Entity: {
      /** @description Uses of `if_unfit`, by target column. */
      adjusted: {
        [key: string]: string;
      };
      /** @description Why it needs a look, if it does. */
      attention: ("error" | "approval" | "schema_change" | "quarantine" | "waiting" | "stalled" | "behind" | "lag_unknown") | null;
      /** @description The journal's entries that it has yet to apply. */
      backlog: string;
      /** @description Since the hub started. */
      changes_applied: string;
      /** @description In those entries. Null while it owes a copy, and until they are counted. */
      changes_to_apply: string | null;
      /** @description Its place in the journal. */
      checkpoint: string | null;
      /** @description Of a two-way sync, since the hub started. */
      conflicts: string;
      /** @description While it is copying. */
      copy: {
        rows: string;
        /** @description An estimate. */
        rows_expected: string;
        seconds_left: number | null;
      } | null;
      /** @description Whether it shows the same moment as its group. Null if it is in none. */
      in_step: boolean | null;
      /** @description The age of the oldest commit that the target lacks. Null if unknown. */
      lag_ms: number | null;
      per_second: number;
      problem: components["schemas"]["Problem"] | null;
      quarantined: string;
      /** @description Of a hold: new, paused, copied, starting, schema change, approval or dropped. */
      reason: string | null;
      resync_reason: string | null;
      /** @description Since the hub started. */
      rows_copied: string;
      /** @description The last that it followed since the hub started. */
      schema_change: string | null;
      /** @enum {string} */
      state: "hold" | "copying" | "active" | "error";
      table: string;
      target: string;
      to: string;
      warnings: components["schemas"]["Problem"][];
    };
    EntityDetail: {
      /** @description Without the pipeline's defaults. */
      entry: {
        [key: string]: unknown;
      } | null;
      /** @description The pipeline's. */
      revision: number;
      status: components["schemas"]["Entity"] | null;
    };
    Failure: {
      problems: components["schemas"]["Problem"][];
    };
    Job: {
      /** @description How many it works on. */
      entities: number;
      finished: string | null;
      id: string;
      /** @enum {string} */
      kind: "verify" | "repair" | "retry" | "discard" | "resync" | "copy" | "approve" | "keep" | "wait";
      /** @description As in its result, if it has one. */
      ok: boolean | null;
      /** @description Of how many its result no longer holds. */
      outdated: number;
      /** @description Why it failed. */
      problems: components["schemas"]["Problem"][];
      /** @description Once it has come to its end. Lists leave it out. */
      result?: {
        entities?: components["schemas"]["JobOutcome"][];
        /** @description False if a problem or a difference remains. */
        ok: boolean;
      } | null;
      /** @description That started it. */
      schedule: string | null;
      /** Format: date-time */
      started: string;
      /** @enum {string} */
      state: "running" | "done" | "failed" | "cancelled" | "interrupted";
    };
    JobOutcome: {
      different?: string;
      extra?: string;
      missing?: string;
      /** @description The entity has since been copied, changed or repaired. */
      outdated?: boolean;
      problem: components["schemas"]["Problem"] | null;
      quarantined?: string;
      /** @description That were read back equal. */
      repaired?: string;
      /** @description That were compared. */
      rows?: string;
      rows_copied?: string;
      samples?: {
        columns: string[];
        is_repaired: boolean;
        key: string;
        /** @enum {string} */
        kind: "missing" | "extra" | "different";
      }[];
      table: string;
      target: string;
      to: string;
      /** @description Why a repair left differences. */
      unrepaired?: components["schemas"]["Problem"] | null;
    } & {
      [key: string]: unknown;
    };
    ListedTable: {
      /** @description Likewise. */
      bytes: string | null;
      /** @description On the source: it has no key. */
      keyless?: boolean;
      name: string;
      /** @description An estimate, where it is cheap. */
      rows: string | null;
      schema: string;
      /** @description As an entity names it. */
      table: string;
    };
    NewChannel: {
      /** @description A file on the hub, for a receiver with a private authority. */
      ca_file?: string;
      /** @description Mail's sender. */
      from?: string;
      /** @description Empty means all. */
      kinds?: components["schemas"]["NotificationKind"][];
      name: string;
      /** @description With no `user`, a webhook's bearer token. Empty removes it. */
      password?: string;
      /** @description Empty means all. */
      pipelines?: string[];
      /** @description Whether smtp:// insists on STARTTLS, as it does by default. */
      tls?: boolean;
      /** @description Mail's recipients. */
      to?: string[];
      /** @enum {string} */
      type: "webhook" | "slack" | "mail";
      /** @description http(s)://, or smtp(s):// for mail. */
      url: string;
      /** @description To log in with. */
      user?: string;
    };
    NewToken: {
      /** Format: date-time */
      created: string;
      expires: string | null;
      id: string;
      /** @description To within ten minutes. */
      last_used: string | null;
      name: string;
      /** @description It never counts for more than its user's. */
      role: components["schemas"]["Role"];
      /** @description For `Authorization: Bearer`. Shown only this once. */
      secret: string;
      user: string;
    };
    Notification: {
      /** @description Empty if it concerns the whole pipeline. */
      entities: string[];
      /** @description Rises with time. */
      id: string;
      kind: components["schemas"]["NotificationKind"];
      pipeline: string;
      problem: components["schemas"]["Problem"];
      /** Format: date-time */
      time: string;
    };
    /** @enum {string} */
    NotificationKind: "error" | "warning" | "recovery" | "schema_change" | "lag" | "journal" | "schedule";
    Pipeline: {
      /** @description Its pipeline file. Every scalar is a string. */
      document: {
        [key: string]: unknown;
      };
      name: string;
      revision: number;
      /** @description The ${NAME}s in it that stand for stored secrets. */
      secrets: string[];
    };
    PipelineFile: {
      /** @description The pipeline file, as JSON. */
      document?: {
        [key: string]: unknown;
      };
      /** @description Values for the ${NAME}s in what is sent. */
      variables?: {
        [key: string]: string;
      };
      /** @description Or its text. */
      yaml?: string;
    };
    PipelineStatus: {
      /** @description The most pressing reason to look at it. */
      attention: ("error" | "approval" | "schema_change" | "quarantine" | "waiting" | "stalled" | "behind" | "lag_unknown") | null;
      /** @description Of its entities, by state. */
      counts: {
        active: number;
        copying: number;
        error: number;
        hold: number;
      };
      entities: components["schemas"]["Entity"][];
      /**
       * @description The state of its worst entity.
       * @enum {string}
       */
      health: "hold" | "copying" | "active" | "error";
      journal_bytes: string;
      journal_limit: string;
      /** @description Of the entity that is furthest behind. Null if unknown. */
      lag_ms: number | null;
      name: string;
      /** @description How many of them wait for approval, in any state. */
      needs_approval: number;
      /** @description How many of them need a look, and why. */
      needs_attention: {
        /** @enum {string} */
        attention: "error" | "approval" | "schema_change" | "quarantine" | "waiting" | "stalled" | "behind" | "lag_unknown";
        count: number;
        /** @enum {string} */
        state: "hold" | "copying" | "active" | "error";
      }[];
      /** @description Rows copied and changes applied. */
      per_second: number;
      /** @description How far the source's log is in the journal. */
      position: string | null;
      /** @description Why it cannot start, or changes are not arriving. */
      problem: components["schemas"]["Problem"] | null;
      /** @description Rises with each change of its document. */
      revision: number;
      /** @description The log that the source keeps for it, if known. */
      slot_bytes: string | null;
      /** @description Its URL, with no user or secret. */
      source: string;
      /** @description Their URLs, likewise. */
      targets: {
        [key: string]: string;
      };
    };
    PipelineSummary: {
      /** @description The most pressing reason to look at it. */
      attention: ("error" | "approval" | "schema_change" | "quarantine" | "waiting" | "stalled" | "behind" | "lag_unknown") | null;
      /** @description Of its entities, by state. */
      counts: {
        active: number;
        copying: number;
        error: number;
        hold: number;
      };
      /**
       * @description The state of its worst entity.
       * @enum {string}
       */
      health: "hold" | "copying" | "active" | "error";
      journal_bytes: string;
      journal_limit: string;
      /** @description Of the entity that is furthest behind. Null if unknown. */
      lag_ms: number | null;
      name: string;
      /** @description How many of them wait for approval, in any state. */
      needs_approval: number;
      /** @description How many of them need a look, and why. */
      needs_attention: {
        /** @enum {string} */
        attention: "error" | "approval" | "schema_change" | "quarantine" | "waiting" | "stalled" | "behind" | "lag_unknown";
        count: number;
        /** @enum {string} */
        state: "hold" | "copying" | "active" | "error";
      }[];
      /** @description Rows copied and changes applied. */
      per_second: number;
      /** @description How far the source's log is in the journal. */
      position: string | null;
      /** @description Why it cannot start, or changes are not arriving. */
      problem: components["schemas"]["Problem"] | null;
      /** @description Rises with each change of its document. */
      revision: number;
      /** @description The log that the source keeps for it, if known. */
      slot_bytes: string | null;
      /** @description Its URL, with no user or secret. */
      source: string;
      /** @description Their URLs, likewise. */
      targets: {
        [key: string]: string;
      };
    };
    Plan: {
      columns: {
        name: string;
        nullable: boolean;
        /** @description Those of the warnings and errors that are about it. */
        problems: components["schemas"]["Problem"][];
        /** @description Null for a constant. */
        source: string | null;
        source_type: string | null;
        type: string;
      }[];
      /** @description What a start would run on the target. */
      ddl: string[];
      /** @description How a source's documents arrive. Null where it has rows. */
      documents: ("whole" | "fields") | null;
      errors: components["schemas"]["Problem"][];
      /** @description Whether the target has that table. */
      exists: boolean;
      grants: string[];
      key: string[];
      /** @description Such as `document_key`, and why it would `resync`. */
      notes: {
        [key: string]: string;
      };
      table: string;
      target: string;
      to: string;
      warnings: components["schemas"]["Problem"][];
    };
    Preview: {
      /** @description Those of which there is something to say. */
      entities: {
        table: string;
        target: string;
        to: string;
        /** @description What would be copied, overwritten, deleted or unmasked. */
        warnings: components["schemas"]["Problem"][];
      }[];
      /** @description The checks that failed. */
      problems: components["schemas"]["Problem"][];
    };
    Problem: {
      /** @description What the server said. May be empty. */
      cause: string;
      /** @description Stable, as `area.what`. */
      code: string;
      /** @description What to do next. */
      fix: string;
      /** @description What failed. */
      summary: string;
    };
    QuarantinedRow: {
      column: string | null;
      key: string;
      problem: components["schemas"]["Problem"];
      table: string;
      target: string;
    };
    Query: {
      /** @description A name to cancel it by. */
      id?: string;
      /** @description The default is 1,000. */
      max_rows?: number;
      /** @description The target to ask. The default is the source. */
      target?: string;
      /** @description One statement that only reads. */
      text: string;
      /** @description The default is 30. */
      timeout_seconds?: number;
    };
    QueryConnection: {
      connector: string;
      /** @description Null if it takes no queries. */
      language: string | null;
      /** @description A query for each of the pipeline's first 1,000 tables there. */
      samples: {
        table: string;
        text: string;
      }[];
      /** @description Null for the source. */
      target: string | null;
      title: string;
    };
    QueryResult: {
      columns: {
        name: string;
        numeric: boolean;
      }[];
      milliseconds: number;
      /** @description Every value is text, or null. */
      rows: (string | null)[][];
      /** @description The limit that left rows out. */
      truncated: ("rows" | "bytes") | null;
    };
    /** @enum {string} */
    Role: "viewer" | "operator" | "editor" | "admin";
    RunningQuery: {
      id: string;
      /** Format: date-time */
      started: string;
      /** @description Null for the source. */
      target: string | null;
      text: string;
      user: string;
    };
    Sample: {
      journal_bytes: string;
      /** @description Null if it was unknown. */
      lag_ms: number | null;
      /** @description The mean. The rest are the interval's peaks. */
      per_second: number;
      slot_bytes: string | null;
      /** Format: date-time */
      time: string;
    };
    Schedule: {
      /** @description Its latest run. */
      last: {
        /** @description Those at fault, as in its notification. */
        entities: string[];
        finished: string | null;
        /** @description Its job's id, once it has ended. */
        job: string | null;
        /** @description As in its notification. */
        report: components["schemas"]["Problem"] | null;
        /** Format: date-time */
        started: string;
        /** @enum {string} */
        state: "running" | "ok" | "failed" | "cancelled";
      } | null;
      name: string;
      /** @description Its next five times. None if it is paused. */
      next: string[];
      /** @description Why it could not run now. */
      problem: components["schemas"]["Problem"] | null;
      /** @description As in the pipeline file. */
      settings: components["schemas"]["ScheduleSettings"];
    };
    ScheduleSettings: {
      /** @description Five fields, as in `30 2 * * mon-fri`. */
      cron: string;
      /**
       * @description What a copy does with the target's rows. The default is the first.
       * @enum {string}
       */
      existing?: "merge" | "empty";
      paused?: boolean;
      /** @enum {string} */
      run: "verify" | "copy";
      /** @description Source tables, or `schema.*`. The default is all. */
      tables?: string[];
      /** @description The default is all. */
      target?: string;
      /** @description As Europe/Berlin. The default is UTC. */
      time_zone?: string;
    };
    Selector: {
      /** @description A source table, named as in SQL, or `schema.*`. */
      table?: string;
      target?: string;
    };
    Session: {
      /** @description To send as X-CSRF-Token with all but GET. Null for an API token. */
      csrf_token: string | null;
      /** @description Null for an API token. */
      expires: string | null;
      role: components["schemas"]["Role"];
      user: string;
    };
    Setting: {
      choices: string[];
      default: string | null;
      help: string;
      /**
       * @description A kind of file, or names of target columns.
       * @enum {string}
       */
      holds: "anything" | "certificate" | "private_key" | "columns" | "key_columns";
      label: string;
      max: string | null;
      /** @description In bytes for a size, and milliseconds for a duration. */
      min: string | null;
      /** @description A dot nests it. */
      name: string;
      /** @description The allowance it needs. */
      needs: ("programs" | "hub_identity") | null;
      secret: boolean;
      /** @enum {string} */
      section: "base" | "advanced" | "security";
      /**
       * @description A `path` also takes the file's PEM text.
       * @enum {string}
       */
      type: "text" | "path" | "choice" | "boolean" | "integer" | "size" | "duration" | "list";
    };
    Table: {
      /** @description Null where a table takes any. */
      columns: {
        computed: boolean;
        /** @description On a target. */
        has_default?: boolean;
        name: string;
        nullable: boolean;
        type: string;
      }[] | null;
      /** @description On the source. */
      key?: string[];
      /** @description On the source. An estimate. */
      rows?: string;
      table: string;
    };
    TargetAbilities: {
      connector: string;
      /** @description If not, the write method makes no difference. */
      has_bulk_writes: boolean;
      may_empty: boolean;
      name: string;
      /** @description It keeps no tables, but gets every change in order. */
      takes_events: boolean;
    };
    Token: {
      /** Format: date-time */
      created: string;
      expires: string | null;
      id: string;
      /** @description To within ten minutes. */
      last_used: string | null;
      name: string;
      /** @description It never counts for more than its user's. */
      role: components["schemas"]["Role"];
      user: string;
    };
    User: {
      /** Format: date-time */
      created: string;
      name: string;
      /** @description To send in the query of a change. */
      revision: string;
      role: components["schemas"]["Role"];
    };
  };
  responses: never;
  parameters: never;
  requestBodies: never;
  headers: never;
  pathItems: never;
}
export type $defs = Record<string, never>;
export interface operations {
  list_activity: {
    parameters: {
      query: {
        /** @description The default is 100. */
        limit?: number;
        pipeline: string;
      };
    };
    responses: {
      200: {
        content: {
          "application/json": {
            entries: components["schemas"]["Activity"][];
          };
        };
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  list_audit: {
    parameters: {
      query?: {
        /** @description The last id of the page before. */
        before?: string;
        /** @description The default is 100. */
        limit?: number;
        /** @description Only the entries that have all of these words, in any case. */
        search?: string;
      };
    };
    responses: {
      200: {
        content: {
          "application/json": {
            entries: components["schemas"]["AuditEntry"][];
          };
        };
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  list_channels: {
    parameters: {
    };
    responses: {
      200: {
        content: {
          "application/json": {
            channels: components["schemas"]["Channel"][];
          };
        };
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  create_channel: {
    parameters: {
    };
    requestBody: {
      content: {
        "application/json": components["schemas"]["NewChannel"];
      };
    };
    responses: {
      201: {
        content: {
          "application/json": components["schemas"]["Channel"];
        };
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  delete_channel: {
    parameters: {
      path: {
        channel: string;
      };
    };
    responses: {
      204: {
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  change_channel: {
    parameters: {
      query?: {
        /** @description As it was read. Refuses if there is another by now. */
        revision?: string;
      };
      path: {
        channel: string;
      };
    };
    requestBody?: {
      content: {
        "application/json": {
          /** @description A file on the hub, for a receiver with a private authority. */
          ca_file?: string;
          /** @description Mail's sender. */
          from?: string;
          /** @description Empty means all. */
          kinds?: components["schemas"]["NotificationKind"][];
          /** @description With no `user`, a webhook's bearer token. Empty removes it. */
          password?: string;
          /** @description Empty means all. */
          pipelines?: string[];
          /** @description Whether smtp:// insists on STARTTLS, as it does by default. */
          tls?: boolean;
          /** @description Mail's recipients. */
          to?: string[];
          /** @description http(s)://, or smtp(s):// for mail. */
          url?: string;
          /** @description To log in with. */
          user?: string;
        };
      };
    };
    responses: {
      200: {
        content: {
          "application/json": components["schemas"]["Channel"];
        };
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  test_channel: {
    parameters: {
      path: {
        channel: string;
      };
    };
    responses: {
      204: {
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  get_cluster: {
    parameters: {
    };
    responses: {
      200: {
        content: {
          "application/json": components["schemas"]["Cluster"];
        };
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  test_connection: {
    parameters: {
    };
    requestBody: {
      content: {
        "application/json": {
          /** @description A URL, or the long form, as in a pipeline file. */
          connection: unknown;
          /** @description Leaves out what only following changes needs. */
          copy_only?: boolean;
          /** @description The one that it is for, whose stored secrets it may name. */
          pipeline?: string;
          /** @enum {string} */
          role: "source" | "target";
          /** @description Its name in that pipeline. */
          target?: string;
          /** @description Values for the ${NAME}s in what is sent. */
          variables?: {
            [key: string]: string;
          };
        };
      };
    };
    responses: {
      200: {
        content: {
          "application/json": components["schemas"]["Checks"];
        };
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  list_connectors: {
    parameters: {
    };
    responses: {
      200: {
        content: {
          "application/json": {
            /** @description The settings that belong to no connector. */
            common: {
              column: components["schemas"]["Setting"][];
              connection: components["schemas"]["Setting"][];
              entity: components["schemas"]["Setting"][];
              pipeline: components["schemas"]["Setting"][];
              target: components["schemas"]["Setting"][];
            };
            connectors: components["schemas"]["Connector"][];
          };
        };
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  preview_cron: {
    parameters: {
      query: {
        cron: string;
        time_zone?: string;
      };
    };
    responses: {
      200: {
        content: {
          "application/json": {
            next: string[];
          };
        };
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  watch_events: {
    parameters: {
      query?: {
        /** @description The one whose entities and jobs to send. */
        pipeline?: string;
      };
    };
    responses: {
      200: {
        content: {
          "text/event-stream": unknown;
        };
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  list_notifications: {
    parameters: {
      query?: {
        /** @description The last id of the page before. */
        before?: string;
        /** @description Only these. */
        kind?: components["schemas"]["NotificationKind"][];
        /** @description The default is 100. */
        limit?: number;
        /** @description Only of these. */
        pipeline?: string[];
      };
    };
    responses: {
      200: {
        content: {
          "application/json": {
            notifications: components["schemas"]["Notification"][];
          };
        };
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  get_openapi: {
    parameters: {
    };
    responses: {
      200: {
        content: {
          "application/json": {
            [key: string]: unknown;
          };
        };
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  list_pipelines: {
    parameters: {
    };
    responses: {
      200: {
        content: {
          "application/json": {
            pipelines: components["schemas"]["PipelineSummary"][];
          };
        };
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  create_pipeline: {
    parameters: {
      query?: {
        /** @description Must be true if the request would empty a target table. */
        confirm_empty?: boolean;
        /** @description Starts the entities that are new. */
        start?: boolean;
      };
    };
    requestBody?: {
      content: {
        "application/json": components["schemas"]["PipelineFile"];
        "application/x-yaml": string;
        "application/yaml": string;
        "text/yaml": string;
      };
    };
    responses: {
      201: {
        content: {
          "application/json": components["schemas"]["Pipeline"];
        };
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  get_pipeline: {
    parameters: {
      path: {
        pipeline: string;
      };
    };
    responses: {
      200: {
        content: {
          "application/json": components["schemas"]["Pipeline"];
        };
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  put_pipeline: {
    parameters: {
      query?: {
        /** @description Must be true if the request would empty a target table. */
        confirm_empty?: boolean;
        /** @description The pipeline's, as it was read. Refuses if it has another by now. */
        revision?: number;
        /** @description Starts the entities that are new. */
        start?: boolean;
      };
      path: {
        pipeline: string;
      };
    };
    requestBody?: {
      content: {
        "application/json": components["schemas"]["PipelineFile"];
        "application/x-yaml": string;
        "application/yaml": string;
        "text/yaml": string;
      };
    };
    responses: {
      200: {
        content: {
          "application/json": components["schemas"]["Pipeline"];
        };
      };
      201: {
        content: {
          "application/json": components["schemas"]["Pipeline"];
        };
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  delete_pipeline: {
    parameters: {
      query?: {
        /** @description Goes on if the source is out of reach, and leaves its slot. */
        force?: boolean;
      };
      path: {
        pipeline: string;
      };
    };
    responses: {
      200: {
        content: {
          "application/json": {
            /** @description What stays on the servers, and how to remove it. */
            left?: string[];
            removed: string[];
          };
        };
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  approve_entities: {
    parameters: {
      path: {
        pipeline: string;
      };
    };
    requestBody?: {
      content: {
        "application/json": {
          /** @description Those that match any of these. The default is all. */
          entities?: components["schemas"]["Selector"][];
          /** @description Declines a delete or a clearing for good, as `--keep` does. */
          keep?: boolean;
          /** @description The summaries of their problems, as they were read. Refuses if one of them waits on another step by now. */
          seen?: string[];
        };
      };
    };
    responses: {
      202: {
        content: {
          "application/json": components["schemas"]["Job"];
        };
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  check_pipeline: {
    parameters: {
      path: {
        pipeline: string;
      };
    };
    requestBody?: {
      content: {
        "application/json": {
          copy_only?: boolean;
        };
      };
    };
    responses: {
      200: {
        content: {
          "application/json": components["schemas"]["Checks"];
        };
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  list_connections: {
    parameters: {
      path: {
        pipeline: string;
      };
    };
    responses: {
      200: {
        content: {
          "application/json": {
            /** @description False if it only copies. */
            follows: boolean;
            source: {
              connector: string;
            };
            targets: components["schemas"]["TargetAbilities"][];
          };
        };
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  copy_entities: {
    parameters: {
      query?: {
        /** @description The pipeline's, as it was read. Refuses if it has another by now. */
        revision?: number;
      };
      path: {
        pipeline: string;
      };
    };
    requestBody?: {
      content: {
        "application/json": {
          /** @description Must be true if the request would empty a target table. */
          confirm_empty?: boolean;
          custom?: {
            /** @enum {string} */
            changes_method?: "auto" | "standard" | "bulk";
            /** @enum {string} */
            copy_method?: "auto" | "standard" | "bulk";
            readers?: number;
            writers?: number;
          };
          /** @description Those that match any of these. The default is all. */
          entities?: components["schemas"]["Selector"][];
          /**
           * @description What a full copy does with the target's rows. Emptying takes an editor.
           * @enum {string}
           */
          existing?: "merge" | "empty";
          /**
           * @description 2 or 4 readers and writers, or `custom`. Left out, the entity keeps its own.
           * @enum {string}
           */
          speed?: "standard" | "faster" | "custom";
        };
      };
    };
    responses: {
      202: {
        content: {
          "application/json": components["schemas"]["Job"];
        };
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  add_entities: {
    parameters: {
      query?: {
        /** @description The pipeline's, as it was read. Refuses if it has another by now. */
        revision?: number;
      };
      path: {
        pipeline: string;
      };
    };
    requestBody: {
      content: {
        "application/json": {
          /** @description Must be true if the request would empty a target table. */
          confirm_empty?: boolean;
          /** @description Entries as a pipeline file has them: a table's name, or its settings. */
          entities: unknown[];
          /** @description Lets them replace entries that exist. */
          replace?: boolean;
          start?: boolean;
          /** @description Values for the ${NAME}s in what is sent. */
          variables?: {
            [key: string]: string;
          };
        };
      };
    };
    responses: {
      200: {
        content: {
          "application/json": components["schemas"]["PipelineStatus"];
        };
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  edit_entities: {
    parameters: {
      query?: {
        /** @description The pipeline's, as it was read. Refuses if it has another by now. */
        revision?: number;
      };
      path: {
        pipeline: string;
      };
    };
    requestBody: {
      content: {
        "application/json": {
          /** @description Must be true if the request would empty a target table. */
          confirm_empty?: boolean;
          /** @description Those that match any of these. The default is all. */
          entities?: components["schemas"]["Selector"][];
          /** @description Merged into each entry. A null removes a key. */
          settings: {
            [key: string]: unknown;
          };
          /** @description Values for the ${NAME}s in what is sent. */
          variables?: {
            [key: string]: string;
          };
        };
      };
    };
    responses: {
      200: {
        content: {
          "application/json": components["schemas"]["PipelineStatus"];
        };
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  get_entity: {
    parameters: {
      path: {
        pipeline: string;
        table: string;
        target: string;
      };
    };
    responses: {
      200: {
        content: {
          "application/json": components["schemas"]["EntityDetail"];
        };
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  put_entity: {
    parameters: {
      query?: {
        /** @description The pipeline's, as it was read. Refuses if it has another by now. */
        revision?: number;
      };
      path: {
        pipeline: string;
        table: string;
        target: string;
      };
    };
    requestBody: {
      content: {
        "application/json": {
          /** @description Must be true if the request would empty a target table. */
          confirm_empty?: boolean;
          entry: {
            [key: string]: unknown;
          };
          /** @description Values for the ${NAME}s in what is sent. */
          variables?: {
            [key: string]: string;
          };
        };
      };
    };
    responses: {
      200: {
        content: {
          "application/json": components["schemas"]["EntityDetail"];
        };
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  delete_entity: {
    parameters: {
      query?: {
        /** @description The pipeline's, as it was read. Refuses if it has another by now. */
        revision?: number;
      };
      path: {
        pipeline: string;
        table: string;
        target: string;
      };
    };
    responses: {
      200: {
        content: {
          "application/json": components["schemas"]["PipelineStatus"];
        };
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  create_tables: {
    parameters: {
      path: {
        pipeline: string;
      };
    };
    requestBody: {
      content: {
        "application/json": {
          /** @description Entries as a pipeline file has them: a table's name, or its settings. */
          entities: unknown[];
          /** @description Values for the ${NAME}s in what is sent. */
          variables?: {
            [key: string]: string;
          };
        };
      };
    };
    responses: {
      200: {
        content: {
          "application/json": {
            ran: string[];
          };
        };
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  delete_entities: {
    parameters: {
      query?: {
        /** @description The pipeline's, as it was read. Refuses if it has another by now. */
        revision?: number;
      };
      path: {
        pipeline: string;
      };
    };
    requestBody: {
      content: {
        "application/json": {
          /** @description Those that match any of these. */
          entities: components["schemas"]["Selector"][];
        };
      };
    };
    responses: {
      200: {
        content: {
          "application/json": components["schemas"]["PipelineStatus"];
        };
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  preview_entities: {
    parameters: {
      path: {
        pipeline: string;
      };
    };
    requestBody: {
      content: {
        "application/json": {
          copy_only?: boolean;
          /** @description Entries as a pipeline file has them: a table's name, or its settings. */
          entities: unknown[];
          /** @description Values for the ${NAME}s in what is sent. */
          variables?: {
            [key: string]: string;
          };
        };
      };
    };
    responses: {
      200: {
        content: {
          "application/json": {
            entities: components["schemas"]["Plan"][];
            ok: boolean;
            /** @description Of the source and the targets. */
            problems: components["schemas"]["Problem"][];
            /** @description Likewise. */
            warnings: components["schemas"]["Problem"][];
          };
        };
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  list_shared_tables: {
    parameters: {
      path: {
        pipeline: string;
      };
    };
    requestBody: {
      content: {
        "application/json": {
          /** @description Entries as a pipeline file has them: a table's name, or its settings. */
          entities: unknown[];
          /** @description Values for the ${NAME}s in what is sent. */
          variables?: {
            [key: string]: string;
          };
        };
      };
    };
    responses: {
      200: {
        content: {
          "application/json": {
            /** @description Preview those of a group in one request. */
            groups: {
              table: string;
              target: string;
            }[][];
          };
        };
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  export_pipeline: {
    parameters: {
      path: {
        pipeline: string;
      };
    };
    responses: {
      200: {
        content: {
          "application/yaml": unknown;
        };
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  get_history: {
    parameters: {
      query?: {
        /** @description The default is the first. */
        span?: "hour" | "day" | "week";
      };
      path: {
        pipeline: string;
      };
    };
    responses: {
      200: {
        content: {
          "application/json": {
            /** @description 5 s, 5 or 30 minutes. */
            interval_seconds: number;
            samples: components["schemas"]["Sample"][];
          };
        };
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  list_jobs: {
    parameters: {
      query?: {
        /** @description As the status names it. */
        table?: string;
        target?: string;
      };
      path: {
        pipeline: string;
      };
    };
    responses: {
      200: {
        content: {
          "application/json": {
            jobs: components["schemas"]["Job"][];
          };
        };
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  get_job: {
    parameters: {
      query?: {
        /** @description Answers once it has ended. */
        wait?: boolean;
      };
      path: {
        job: string;
        pipeline: string;
      };
    };
    responses: {
      200: {
        content: {
          "application/json": components["schemas"]["Job"];
        };
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  cancel_job: {
    parameters: {
      path: {
        job: string;
        pipeline: string;
      };
    };
    responses: {
      200: {
        content: {
          "application/json": components["schemas"]["Job"];
        };
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  pause_entities: {
    parameters: {
      path: {
        pipeline: string;
      };
    };
    requestBody?: {
      content: {
        "application/json": {
          /** @description Those that match any of these. The default is all. */
          entities?: components["schemas"]["Selector"][];
        };
      };
    };
    responses: {
      200: {
        content: {
          "application/json": components["schemas"]["PipelineStatus"];
        };
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  preview_pipeline: {
    parameters: {
      query?: {
        /** @description Must be true if the request would empty a target table. */
        confirm_empty?: boolean;
        /** @description The pipeline's, as it was read. Refuses if it has another by now. */
        revision?: number;
        /** @description Starts the entities that are new. */
        start?: boolean;
      };
      path: {
        pipeline: string;
      };
    };
    requestBody?: {
      content: {
        "application/json": components["schemas"]["PipelineFile"];
        "application/x-yaml": string;
        "application/yaml": string;
        "text/yaml": string;
      };
    };
    responses: {
      200: {
        content: {
          "application/json": components["schemas"]["Preview"];
        };
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  list_quarantine: {
    parameters: {
      query?: {
        /** @description How many to give. The default is 500. */
        limit?: number;
        /** @description How many to skip. */
        offset?: number;
        table?: string;
        target?: string;
      };
      path: {
        pipeline: string;
      };
    };
    responses: {
      200: {
        content: {
          "application/json": {
            rows: components["schemas"]["QuarantinedRow"][];
            total: number;
          };
        };
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  discard_quarantine: {
    parameters: {
      path: {
        pipeline: string;
      };
    };
    requestBody?: {
      content: {
        "application/json": {
          /** @description Those that match any of these. The default is all. */
          entities?: components["schemas"]["Selector"][];
        };
      };
    };
    responses: {
      202: {
        content: {
          "application/json": components["schemas"]["Job"];
        };
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  retry_quarantine: {
    parameters: {
      path: {
        pipeline: string;
      };
    };
    requestBody?: {
      content: {
        "application/json": {
          /** @description Those that match any of these. The default is all. */
          entities?: components["schemas"]["Selector"][];
        };
      };
    };
    responses: {
      202: {
        content: {
          "application/json": components["schemas"]["Job"];
        };
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  list_queries: {
    parameters: {
      path: {
        pipeline: string;
      };
    };
    responses: {
      200: {
        content: {
          "application/json": {
            queries: components["schemas"]["RunningQuery"][];
          };
        };
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  run_query: {
    parameters: {
      path: {
        pipeline: string;
      };
    };
    requestBody: {
      content: {
        "application/json": components["schemas"]["Query"];
      };
    };
    responses: {
      200: {
        content: {
          "application/json": components["schemas"]["QueryResult"];
        };
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  cancel_query: {
    parameters: {
      path: {
        pipeline: string;
        query: string;
      };
    };
    responses: {
      204: {
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  list_query_connections: {
    parameters: {
      path: {
        pipeline: string;
      };
    };
    responses: {
      200: {
        content: {
          "application/json": {
            connections: components["schemas"]["QueryConnection"][];
          };
        };
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  export_query: {
    parameters: {
      query?: {
        /** @description Changes no cell, so a spreadsheet may run some as formulas. */
        exact?: boolean;
      };
      path: {
        pipeline: string;
      };
    };
    requestBody: {
      content: {
        "application/json": components["schemas"]["Query"];
      };
    };
    responses: {
      200: {
        content: {
          "text/csv": unknown;
        };
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  repair_entities: {
    parameters: {
      path: {
        pipeline: string;
      };
    };
    requestBody?: {
      content: {
        "application/json": {
          /** @description Those that match any of these. The default is all. */
          entities?: components["schemas"]["Selector"][];
        };
      };
    };
    responses: {
      202: {
        content: {
          "application/json": components["schemas"]["Job"];
        };
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  restart_pipeline: {
    parameters: {
      path: {
        pipeline: string;
      };
    };
    responses: {
      200: {
        content: {
          "application/json": components["schemas"]["PipelineStatus"];
        };
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  resync_entities: {
    parameters: {
      query?: {
        /** @description The pipeline's, as it was read. Refuses if it has another by now. */
        revision?: number;
      };
      path: {
        pipeline: string;
      };
    };
    requestBody?: {
      content: {
        "application/json": {
          /** @description Those that match any of these. The default is all. */
          entities?: components["schemas"]["Selector"][];
        };
      };
    };
    responses: {
      200: {
        content: {
          "application/json": components["schemas"]["PipelineStatus"];
        };
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  preview_resync: {
    parameters: {
      path: {
        pipeline: string;
      };
    };
    requestBody?: {
      content: {
        "application/json": {
          /** @description Those that match any of these. The default is all. */
          entities?: components["schemas"]["Selector"][];
        };
      };
    };
    responses: {
      200: {
        content: {
          "application/json": {
            /** @description Those whose table it would alter. */
            entities: {
              ddl: string[];
              table: string;
              target: string;
            }[];
            /** @description The checks that failed. */
            problems: components["schemas"]["Problem"][];
          };
        };
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  list_schedules: {
    parameters: {
      path: {
        pipeline: string;
      };
    };
    responses: {
      200: {
        content: {
          "application/json": {
            /** @description The pipeline's. */
            revision: number;
            schedules: components["schemas"]["Schedule"][];
          };
        };
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  put_schedule: {
    parameters: {
      query?: {
        /** @description Must be true if the request would empty a target table. */
        confirm_empty?: boolean;
        /** @description The pipeline's, as it was read. Refuses if it has another by now. */
        revision?: number;
      };
      path: {
        pipeline: string;
        schedule: string;
      };
    };
    requestBody: {
      content: {
        "application/json": components["schemas"]["ScheduleSettings"];
      };
    };
    responses: {
      200: {
        content: {
          "application/json": components["schemas"]["Schedule"];
        };
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  delete_schedule: {
    parameters: {
      query?: {
        /** @description The pipeline's, as it was read. Refuses if it has another by now. */
        revision?: number;
      };
      path: {
        pipeline: string;
        schedule: string;
      };
    };
    responses: {
      204: {
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  run_schedule: {
    parameters: {
      path: {
        pipeline: string;
        schedule: string;
      };
    };
    responses: {
      202: {
        content: {
          "application/json": components["schemas"]["Schedule"];
        };
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  list_source_schemas: {
    parameters: {
      path: {
        pipeline: string;
      };
    };
    responses: {
      200: {
        content: {
          "application/json": {
            schemas: {
              name: string;
              tables: number;
            }[];
          };
        };
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  list_source_tables: {
    parameters: {
      query?: {
        /** @description How many to give. The default is 500. */
        limit?: number;
        /** @description How many to skip. */
        offset?: number;
        /** @description Its exact name. */
        schema?: string;
        /** @description Part of the name, in any case. */
        search?: string;
      };
      path: {
        pipeline: string;
      };
    };
    responses: {
      200: {
        content: {
          "application/json": {
            tables: components["schemas"]["ListedTable"][];
            total: number;
          };
        };
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  get_source_table: {
    parameters: {
      path: {
        pipeline: string;
        table: string;
      };
    };
    responses: {
      200: {
        content: {
          "application/json": components["schemas"]["Table"];
        };
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  start_entities: {
    parameters: {
      query?: {
        /** @description The pipeline's, as it was read. Refuses if it has another by now. */
        revision?: number;
      };
      path: {
        pipeline: string;
      };
    };
    requestBody?: {
      content: {
        "application/json": {
          /** @description Must be true if the request would empty a target table. */
          confirm_empty?: boolean;
          custom?: {
            /** @enum {string} */
            changes_method?: "auto" | "standard" | "bulk";
            /** @enum {string} */
            copy_method?: "auto" | "standard" | "bulk";
            readers?: number;
            writers?: number;
          };
          /** @description Those that match any of these. The default is all. */
          entities?: components["schemas"]["Selector"][];
          /**
           * @description What a full copy does with the target's rows. Emptying takes an editor.
           * @enum {string}
           */
          existing?: "merge" | "empty";
          /**
           * @description The default is the first, by which an entity that has never run begins as it is set to.
           * @enum {string}
           */
          from?: "where-stopped" | "full-copy" | "now";
          /**
           * @description 2 or 4 readers and writers, or `custom`. Left out, the entity keeps its own.
           * @enum {string}
           */
          speed?: "standard" | "faster" | "custom";
        };
      };
    };
    responses: {
      200: {
        content: {
          "application/json": components["schemas"]["PipelineStatus"];
        };
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  preview_start: {
    parameters: {
      path: {
        pipeline: string;
      };
    };
    requestBody?: {
      content: {
        "application/json": {
          /** @description Must be true if the request would empty a target table. */
          confirm_empty?: boolean;
          /** @description With `full-copy`, as `/copy` would. */
          copy_only?: boolean;
          custom?: {
            /** @enum {string} */
            changes_method?: "auto" | "standard" | "bulk";
            /** @enum {string} */
            copy_method?: "auto" | "standard" | "bulk";
            readers?: number;
            writers?: number;
          };
          /** @description Those that match any of these. The default is all. */
          entities?: components["schemas"]["Selector"][];
          /**
           * @description What a full copy does with the target's rows. Emptying takes an editor.
           * @enum {string}
           */
          existing?: "merge" | "empty";
          /**
           * @description The default is the first, by which an entity that has never run begins as it is set to.
           * @enum {string}
           */
          from?: "where-stopped" | "full-copy" | "now";
          /**
           * @description 2 or 4 readers and writers, or `custom`. Left out, the entity keeps its own.
           * @enum {string}
           */
          speed?: "standard" | "faster" | "custom";
        };
      };
    };
    responses: {
      200: {
        content: {
          "application/json": components["schemas"]["Preview"];
        };
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  get_status: {
    parameters: {
      path: {
        pipeline: string;
      };
    };
    responses: {
      200: {
        content: {
          "application/json": components["schemas"]["PipelineStatus"];
        };
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  list_target_schemas: {
    parameters: {
      path: {
        pipeline: string;
        target: string;
      };
    };
    responses: {
      200: {
        content: {
          "application/json": {
            schemas: {
              name: string;
              tables: number;
            }[];
          };
        };
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  list_target_tables: {
    parameters: {
      query?: {
        /** @description How many to give. The default is 500. */
        limit?: number;
        /** @description How many to skip. */
        offset?: number;
        /** @description Its exact name. */
        schema?: string;
        /** @description Part of the name, in any case. */
        search?: string;
      };
      path: {
        pipeline: string;
        target: string;
      };
    };
    responses: {
      200: {
        content: {
          "application/json": {
            tables: components["schemas"]["ListedTable"][];
            total: number;
          };
        };
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  get_target_table: {
    parameters: {
      path: {
        pipeline: string;
        table: string;
        target: string;
      };
    };
    responses: {
      200: {
        content: {
          "application/json": components["schemas"]["Table"];
        };
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  verify_entities: {
    parameters: {
      path: {
        pipeline: string;
      };
    };
    requestBody?: {
      content: {
        "application/json": {
          /** @description Those that match any of these. The default is all. */
          entities?: components["schemas"]["Selector"][];
        };
      };
    };
    responses: {
      202: {
        content: {
          "application/json": components["schemas"]["Job"];
        };
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  wait_for_entities: {
    parameters: {
      path: {
        pipeline: string;
      };
    };
    requestBody?: {
      content: {
        "application/json": {
          /** @description Those that match any of these. The default is all. */
          entities?: components["schemas"]["Selector"][];
        };
      };
    };
    responses: {
      202: {
        content: {
          "application/json": components["schemas"]["Job"];
        };
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  get_session: {
    parameters: {
    };
    responses: {
      200: {
        content: {
          "application/json": components["schemas"]["Session"];
        };
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  sign_in: {
    parameters: {
    };
    requestBody: {
      content: {
        "application/json": {
          name: string;
          password: string;
        };
      };
    };
    responses: {
      201: {
        content: {
          "application/json": components["schemas"]["Session"];
        };
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  sign_out: {
    parameters: {
    };
    responses: {
      204: {
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  sign_in_by_link: {
    parameters: {
    };
    requestBody: {
      content: {
        "application/json": {
          /** @description What follows the # of /sign-in#. */
          secret: string;
        };
      };
    };
    responses: {
      201: {
        content: {
          "application/json": components["schemas"]["Session"];
        };
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  create_sign_in_link: {
    parameters: {
    };
    responses: {
      201: {
        content: {
          "application/json": {
            /** @description What follows the # of /sign-in#. */
            secret: string;
          };
        };
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  change_password: {
    parameters: {
    };
    requestBody: {
      content: {
        "application/json": {
          current: string;
          /** @description At least 12 characters. */
          password: string;
        };
      };
    };
    responses: {
      200: {
        content: {
          "application/json": components["schemas"]["Session"];
        };
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  get_alarm_settings: {
    parameters: {
    };
    responses: {
      200: {
        content: {
          "application/json": components["schemas"]["AlarmSettings"];
        };
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  set_alarm_settings: {
    parameters: {
      query?: {
        /** @description As it was read. Refuses if there is another by now. */
        revision?: string;
      };
    };
    requestBody?: {
      content: {
        "application/json": components["schemas"]["AlarmSettings"];
      };
    };
    responses: {
      200: {
        content: {
          "application/json": components["schemas"]["AlarmSettings"];
        };
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  get_allowances: {
    parameters: {
    };
    responses: {
      200: {
        content: {
          "application/json": components["schemas"]["Allowances"];
        };
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  set_allowances: {
    parameters: {
      query?: {
        /** @description As it was read. Refuses if there is another by now. */
        revision?: string;
      };
    };
    requestBody?: {
      content: {
        "application/json": components["schemas"]["Allowances"];
      };
    };
    responses: {
      200: {
        content: {
          "application/json": components["schemas"]["Allowances"];
        };
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  get_setup: {
    parameters: {
    };
    responses: {
      200: {
        content: {
          "application/json": {
            needed: boolean;
          };
        };
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  set_up: {
    parameters: {
    };
    requestBody: {
      content: {
        "application/json": {
          /** @description A name or a mail address. Letter case does not count. */
          name: string;
          /** @description At least 12 characters. */
          password: string;
          /** @description What follows the # of the set-up link. */
          secret: string;
        };
      };
    };
    responses: {
      201: {
        content: {
          "application/json": components["schemas"]["Session"];
        };
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  list_tokens: {
    parameters: {
    };
    responses: {
      200: {
        content: {
          "application/json": {
            tokens: components["schemas"]["Token"][];
          };
        };
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  create_token: {
    parameters: {
    };
    requestBody: {
      content: {
        "application/json": {
          /** @description Its lifetime. The default is no end. */
          days?: number;
          /** @description What it is for. */
          name: string;
          /** @description The default is the user's. */
          role?: components["schemas"]["Role"];
        };
      };
    };
    responses: {
      201: {
        content: {
          "application/json": components["schemas"]["NewToken"];
        };
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  revoke_token: {
    parameters: {
      path: {
        token: string;
      };
    };
    responses: {
      204: {
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  list_users: {
    parameters: {
    };
    responses: {
      200: {
        content: {
          "application/json": {
            users: components["schemas"]["User"][];
          };
        };
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  create_user: {
    parameters: {
    };
    requestBody: {
      content: {
        "application/json": {
          /** @description A name or a mail address. Letter case does not count. */
          name: string;
          /** @description At least 12 characters. */
          password: string;
          role: components["schemas"]["Role"];
        };
      };
    };
    responses: {
      201: {
        content: {
          "application/json": components["schemas"]["User"];
        };
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  delete_user: {
    parameters: {
      path: {
        user: string;
      };
    };
    responses: {
      204: {
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
  change_user: {
    parameters: {
      query?: {
        /** @description As it was read. Refuses if there is another by now. */
        revision?: string;
      };
      path: {
        user: string;
      };
    };
    requestBody?: {
      content: {
        "application/json": {
          /** @description At least 12 characters. */
          password?: string;
          role?: components["schemas"]["Role"];
        };
      };
    };
    responses: {
      200: {
        content: {
          "application/json": components["schemas"]["User"];
        };
      };
      default: {
        content: {
          "application/json": components["schemas"]["Failure"];
        };
      };
    };
  };
}
