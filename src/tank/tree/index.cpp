#include "tank/tree/index.h"

#include <algorithm>
#include <charconv>

#include "tank/member_json.h"
#include "tank/observer.h"

namespace camber::tank {
namespace {

constexpr uint64_t kIndexFormat = 1;

// These members are the same in every format of manifest, so that any release can list an entry.
Offer offer_of(const Json& manifest) {
  const std::string text = canonical(manifest);
  return {selector_of(manifest), member_or<Properties>(manifest, "meta"), sha256_of(text), text};
}

std::string unsigned_form_of(const Offer& offer) {
  Json manifest = Json::parse(offer.manifest);
  manifest.erase("signatures");
  return canonical(manifest);
}

// The heading keeps a signature that the key made for another purpose from passing for this one.
std::string message_to_sign(const Offer& offer) { return "camber tank manifest\n" + unsigned_form_of(offer); }

std::string choices_of(const std::vector<const Offer*>& offers, std::string Selector::* field) {
  std::vector<std::string> choices;
  for (const Offer* offer : offers) {
    if (std::ranges::count(choices, offer->id.*field) == 0) choices.push_back(offer->id.*field);
  }
  constexpr size_t kMostShown = 20;
  const bool is_cut = choices.size() > kMostShown;
  choices.resize(std::min(choices.size(), kMostShown));
  return choices.empty() ? "none" : joined(choices, ", ", in_quotes) + (is_cut ? " and more" : "");
}

}  // namespace

Index::Index(std::string_view text, std::string origin) : origin_(std::move(origin)) {
  const Json json = parse_document(text, origin_ + "/" + kIndexPath);
  try {
    if (member<uint64_t>(json, "format") > kIndexFormat) reject("it needs a newer camber");
    for (const Json& manifest : member<std::vector<Json>>(json, "entries")) offers_.push_back(offer_of(manifest));
    for (const Json& yank : member_or<std::vector<Json>>(json, "yanked")) {
      const auto entry = std::ranges::find(offers_, selector_of(yank), &Offer::id);
      if (entry == offers_.end()) continue;
      const auto place = offers_.begin() + std::min<uint64_t>(member_or<uint64_t>(yank, "place"), offers_.size() - 1);
      yanked_.insert(entry->id);
      if (entry < place) std::rotate(entry, entry + 1, place + 1);
    }
  } catch (const Error& fault) {
    throw Unavailable(formatted("cannot read the index of {}: {}", in_quotes(origin_), fault.what()));
  }
}

const Offer& Index::find(const Selector& wanted) const {
  std::vector<const Offer*> left;
  for (const Offer& offer : offers_) left.push_back(&offer);
  Selector settled;
  const auto narrow = [&](const char* kind, std::string Selector::* field, const std::string& value) {
    const auto differs = [&](const Offer* offer) { return offer->id.*field != value; };
    if (std::ranges::all_of(left, differs)) {
      throw Absent(formatted("{} has no {} {}{}; it has {}", in_quotes(origin_), kind, in_quotes(value),
                             settled.name.empty() ? "" : " of " + settled.describe(), choices_of(left, field)));
    }
    std::erase_if(left, differs);
    settled.*field = value;
  };
  narrow("entry", &Selector::name, wanted.name);
  if (!wanted.variant.empty()) narrow("variant", &Selector::variant, wanted.variant);
  const auto is_default = [](const Offer* offer) { return offer->id.variant == kDefaultVariant; };
  if (std::ranges::any_of(left, is_default)) std::erase_if(left, std::not_fn(is_default));
  if (!wanted.version.empty()) narrow("version", &Selector::version, wanted.version);
  if (std::ranges::any_of(left, [&](const Offer* offer) { return offer->id.variant != left[0]->id.variant; })) {
    reject("{} has the variants {}; choose one with --variant", wanted.describe(),
           choices_of(left, &Selector::variant));
  }
  const Offer* found = wanted.version.empty() ? latest_like(left[0]->id) : left.back();
  if (found == nullptr) {
    throw Absent(formatted("every version of {} in {} is yanked; --version still gets {}", wanted.describe(),
                           in_quotes(origin_), choices_of(left, &Selector::version)));
  }
  return *found;
}

bool Index::is_latest(const Offer& offer) const { return latest_like(offer.id) == &offer; }

const Offer* Index::latest_like(const Selector& entry) const {
  const auto latest = std::find_if(offers_.rbegin(), offers_.rend(), [&](const Offer& other) {
    return other.id.name == entry.name && other.id.variant == entry.variant && !is_yanked(other.id);
  });
  return latest == offers_.rend() ? nullptr : &*latest;
}

void Index::set_yanked(const Selector& entry, bool is_yanked) {
  yanked_.erase(entry);
  if (is_yanked) yanked_.insert(entry);
}

std::string Index::version_for(Manifest manifest) const {
  const Selector series = {manifest.id.name, "", manifest.id.variant};
  const Offer* latest = latest_like(series);
  uint64_t highest = 0;
  for (const Offer& offer : offers_) {
    if (!series.matches(offer.id)) continue;
    uint64_t number = 0;
    std::from_chars(offer.id.version.data(), offer.id.version.data() + offer.id.version.size(), number);
    highest = std::max(highest, number);
  }
  if (latest != nullptr) manifest.id.version = latest->id.version;
  const bool is_unchanged = latest != nullptr && serialise(manifest) == unsigned_form_of(*latest);
  return is_unchanged ? latest->id.version : std::to_string(highest + 1);
}

std::string Index::add(Manifest manifest, const std::optional<SigningKey>& key, bool may_replace) {
  if (manifest.id.version.empty()) manifest.id.version = version_for(manifest);
  const std::string text = serialise(manifest);
  const auto same = std::ranges::find(offers_, manifest.id, &Offer::id);
  const bool is_unchanged = same != offers_.end() && unsigned_form_of(*same) == text;
  if (same != offers_.end() && !is_unchanged && !may_replace) {
    reject("{} already has {}, with other content; push another version, or give --replace", in_quotes(origin_),
           manifest.id.describe());
  }
  Json json = Json::parse(is_unchanged ? same->manifest : text);
  if (key) json["signatures"][key->public_key()] = key->sign(message_to_sign(offer_of(json)));
  (same == offers_.end() ? offers_.emplace_back() : *same) = offer_of(json);
  return manifest.id.version;
}

// Yanked entries go first, so that a reader who knows nothing of yanks, and takes the last entry, passes them over too.
// Their list has the place of each, the last first, which is the order in which they can be moved back.
std::string Index::text() const {
  Json json = {{"format", kIndexFormat}, {"entries", Json::array()}};
  for (const bool yanked : {true, false}) {
    for (const Offer& offer : offers_) {
      if (is_yanked(offer.id) == yanked) json["entries"].push_back(Json::parse(offer.manifest));
    }
  }
  for (size_t place = offers_.size(); place-- > 0;) {
    if (is_yanked(offers_[place].id)) json["yanked"].emplace_back(json_of(offers_[place].id))["place"] = place;
  }
  return json.dump(1) + "\n";
}

Endorsement find_signer(const Offer& offer, const std::vector<std::string>& trusted_keys) {
  const Json signatures = Json::parse(offer.manifest).value("signatures", Json::object());
  if (signatures.empty()) return {.why_none = "its manifest is not signed"};
  if (trusted_keys.empty()) return {.why_none = "no key is trusted (see --trust)"};
  Endorsement endorsement = {.why_none = "its manifest is not signed by a trusted key"};
  for (const std::string& key : trusted_keys) {
    const auto signature = signatures.find(key);
    if (signature == signatures.end()) continue;
    if (signature->is_string() && is_signed_by(key, message_to_sign(offer), *signature)) return {key};
    endorsement.why_none = "its signature is wrong, so the manifest was changed after it was signed";
  }
  return endorsement;
}

}  // namespace camber::tank
