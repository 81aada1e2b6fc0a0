// One process for all, since starting Node costs more than the tests do.
import "./connection.mjs";
import "./queue.mjs";
import "./transfers.mjs";
import "./values.mjs";
