#pragma once

#include <string>

#include "compat/debezium/translator.h"

// The translation, by groups of properties. Each is in the file of its name.

namespace rowtide::translation {

// Where the database is, and how to log in.
void translate_connection(Translator& translator, System system);
// Which tables to read, and from where in the log.
void translate_capture(Translator& translator, System system);
// Where Kafka is, the producer's settings, and the making of topics.
void translate_producer(Translator& translator);
// What the records hold.
void translate_records(Translator& translator, System system);
// The Java classes that Rowtide has its own form of.
void translate_classes(Translator& translator, System system);
// Properties that have nothing to act on in Rowtide.
void translate_leftovers(Translator& translator);

}  // namespace rowtide::translation
