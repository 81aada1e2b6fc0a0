// One process for all, since starting Node costs more than the tests do.
import "./arrays.mjs";
import "./catalogue.mjs";
import "./connection.mjs";
import "./headers.mjs";
import "./operations.mjs";
import "./order.mjs";
import "./queues.mjs";
import "./transfers.mjs";
import "./values.mjs";
