// Parses a model file's JSON without holding all of it, since a tree of JSON values can take thirty
// times the memory of its text. What is wrong with the text is thrown as a DamagedFile.
#pragma once

#include <functional>
#include <nlohmann/json.hpp>
#include <string_view>

namespace yoke::perf {

/// Gets each item of a list that may be long: "entries", "standings", "codelets" or "bus". The
/// list is a member of the document itself, or else `in_codelet`, of an item of its "codelets".
using ItemVisitor =
    std::function<void(std::string_view list, bool in_codelet, const nlohmann::json& item)>;

/// Gives the document, in which the lists that went to `visit` are empty.
nlohmann::json parse_document(std::string_view text, const ItemVisitor& visit);

/// As much of the document as its first few lines hold. It refuses nothing.
nlohmann::json parse_head(std::string_view text);

}  // namespace yoke::perf
