// Gets the changed copy of an archive's member into the link.
//
// A changed member gets into the link in one of two ways. Best is to put a copy of all that the linker takes from the
// archive in front of it, wherever it is named: each member is then taken just when the original would have been, so
// constructors run in the same order, and every other symbol comes from the same place. Such an archive is called
// natural. It needs the linker's own answer, objects that still need each other as they did then, and no script that
// may place sections by their file's path. Otherwise the member is forced in with -u, where its archive is first named.
//
// Even so a member may no longer be wanted, when one that is forced in defines the same inline function. Its module
// cannot do without it, so the line ends with a roll call of such members, and then their archives once more.
#pragma once

#include "autordc/link/context.hpp"

namespace autordc {

// Among the link's files, those whose copies the linker takes where it would take the originals.
std::set<size_t> natural_archives(const LinkContext& context);

// Whether the object needs -u. It goes by `context.joined.natural_archives`.
bool must_be_forced(LinkContext& context, size_t object);

}  // namespace autordc
