/* How findings travel from the checked program to `lanewise check`: as notes in its log, each a few lines of fields
 * between tabs. A field's own tabs, newlines and backslashes are escaped. The first field is one of these words. */
#pragma once

#define WIRE_FINDING "!finding" /* id, Kind, kernel symbol, message. The next four may follow it */
#define WIRE_OBJECT "object"    /* kind, name, address, bytes */
#define WIRE_PLACE "place"      /* role, then a thread's and its block's x, y, z, if it is on the device */
#define WIRE_FRAME "frame"      /* file, line, function: of the last place, innermost first */
#define WIRE_SITE "site"        /* the log's id of the last place's host stack */

#define WIRE_COUNT "!count" /* id, how often that finding has been seen so far */
#define WIRE_RAN "!ran"     /* a kernel has run */
