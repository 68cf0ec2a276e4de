// Every topic, in the one browser that this process has.

import "./topics/pictures.js";
import "./topics/timeline.js";
import "./topics/holders.js";
import "./topics/tables.js";
import "./topics/truth.js";
import "./topics/finish.js";
import "./topics/live.js";
