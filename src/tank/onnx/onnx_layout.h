// What the stores of bare ONNX files share. They have no goldens, so the interpreter writes those here.
#pragma once

#include "tank/layout.h"
#include "tank/onnx/recipe.h"
#include "tank/tree/machine.h"

namespace camber::tank {

// What an offer's manifest holds.
struct OnnxEntry {
  Recipe recipe;
  std::vector<ModelFiles> models;
  std::string provenance = "null";  // JSON of the layout's own

  // Its version is the start of the model's SHA-256, or of a hash of all the files' if there are several.
  Offer offer(const std::string& name, const std::string& variant, const Properties& meta = {}) const;
  static OnnxEntry of(const Offer& offer);

  std::vector<Member> members() const;  // each model and then its data, under the cache's names
};

class OnnxLayout : public Layout {
 public:
  OnnxLayout(const Cache& cache, std::unique_ptr<Machine> machine, Recipe recipe);

  Offer resolve(Source& source, const Selector& wanted, Patience patience, Draft& draft) final;
  Contents obtain(Source& source, const Offer& offer, Draft& draft, const Record* earlier) override;
  bool can_use(const Record& record) override;
  bool runs(const Record& record) override;
  bool could_mean(const Source& source, const Selector& wanted, const Selector& entry) override;
  std::vector<ListedOffer> list(Source& source) override;

 protected:
  // What the name stands for today.
  virtual Offer current(Source& source, const Selector& wanted, Patience patience, Draft& draft) = 0;

  // Stores the objects of entry.members().
  virtual void gather(Source& source, const OnnxEntry& entry, Draft& draft) = 0;

  // The variant of an entry that is made for `wanted`.
  static std::string variant_for(const Selector& wanted);

  const Cache& cache() const { return cache_; }
  Machine& machine() const { return *machine_; }
  const Recipe& recipe() const { return recipe_; }

 private:
  const Cache& cache_;
  std::unique_ptr<Machine> machine_;
  Recipe recipe_;
};

}  // namespace camber::tank
