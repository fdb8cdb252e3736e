package command

import "strings"

// UnknownName stands for a command that has no well-known name.
const UnknownName = "unknown"

// otherNames are those of well-known commands that neither a table nor unsupported may have.
var otherNames = func() map[string]string {
	names := map[string]string{}
	for name := range strings.FieldsSeq("acl bgrewriteaof bgsave commandlog debug dump failover lastsave latency lcs lolwut " +
		"memory migrate module monitor object psync replconf replicaof restore save sentinel shutdown slaveof sort sort_ro sync waitaof " +
		"client|caching client|maint_notifications client|no-touch client|pause client|reply client|tracking client|unblock client|unpause " +
		"cluster|countkeysinslot cluster|getkeysinslot cluster|replicas command|docs config|resetstat config|rewrite config|set " +
		"function|list function|load function|stats memory|doctor memory|stats script|debug") {
		names[name] = name
	}
	for name := range unsupported {
		names[name] = name
	}
	return names
}()

// NameOfMissing returns the name by which to count a command that Find did not find. It is
// one of a fixed set: what a client sends in the place of a name may be a key or a value.
func (t Table) NameOfMissing(args [][]byte) string {
	name, group := Excerpt(args[0]), t.named(args[0])
	whole := string(name)
	if group != nil {
		whole += "|" + string(Excerpt(args[1]))
	}
	switch known, ok := otherNames[strings.ToLower(whole)]; {
	case ok:
		return known
	case group != nil:
		return group.Name
	}
	return UnknownName
}
