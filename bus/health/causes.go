package health

import (
	"slices"

	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/ring"
)

// Cause names a kind of problem. The names are stable, and docs/monitoring.md lists them.
type Cause string

// The causes.
const (
	CutOff         Cause = "cut_off"
	Unavailable    Cause = "unavailable"
	StoreBehind    Cause = "store_behind"
	WritesSetAside Cause = "writes_set_aside"
	AwaitingOwners Cause = "awaiting_owners"
	CopiesInDoubt  Cause = "copies_in_doubt"
	LogBroken      Cause = "log_broken"
	LogRefusing    Cause = "log_refusing"
	MemoryFull     Cause = "memory_full"
	DiskFull       Cause = "disk_full"
	Impaired       Cause = "impaired"
	Slow           Cause = "slow"
	Silent         Cause = "silent"
	LogUnreachable Cause = "log_unreachable"
	LogAtRisk      Cause = "log_at_risk"
	PushBlocked    Cause = "push_blocked"
	TooFewNodes    Cause = "too_few_nodes"
	CopiesMissing  Cause = "copies_missing"
	Joining        Cause = "joining"
	Rehashing      Cause = "rehashing"
)

// rule says what a cause means.
type rule struct {
	cause         Cause
	level         Level
	title, remedy string
	// affects returns the members through which a segment can suffer from the cause.
	// If it is nil, no keys do.
	affects func(*events.Segment) ring.Owners
	// lapses says that a node is no longer concerned once it affects no segment. The
	// log can show that sooner than the next report does.
	lapses bool
	// impersonal says that the cause concerns no node more than another.
	impersonal bool
	// explains lists the causes that follow from this one, and so are not shown for the same node.
	explains []Cause
}

func owners(g *events.Segment) ring.Owners { return g.Chain }

// rules has the most urgent cause first.
var rules = []rule{
	{
		cause: CutOff, level: Critical, title: "Cut off from NATS", affects: owners,
		remedy:   "Check that the NATS servers run, and the network between them and the node.",
		explains: []Cause{Silent, LogUnreachable, LogRefusing, Joining},
	},
	{
		cause: Unavailable, level: Critical, title: "Segments unavailable",
		remedy: "Bring one of these nodes back, with its store if it has one. If their data is gone, run `pushgrid accept-loss`.",
	},
	{
		cause: StoreBehind, level: Critical, title: "Store rolled back",
		remedy: "Start the other owners, or these nodes with their latest stores. To go on without the writes that are missing, run `pushgrid resume`.",
	},
	{
		cause: WritesSetAside, level: Critical, title: "Writes missing after a rollback",
		remedy: "These nodes have kept newer copies than those that the grid resumed from. Choose with `pushgrid resolve NODE`.",
	},
	{
		cause: AwaitingOwners, level: Critical, title: "Waiting to compare stores",
		remedy: "Start the other owners. Without them the segments resume after --resume-after, or at once with `pushgrid resume`.",
	},
	{
		cause: LogBroken, level: Critical, title: "Log broken",
		remedy:   "Start every node, then run `pushgrid reseed`. Until then no failed node is replaced.",
		explains: []Cause{LogUnreachable, LogRefusing, Joining},
	},
	{
		cause: LogRefusing, level: Critical, title: "Log takes no events",
		remedy: "Check that JetStream has a majority, and that nodes may publish to the log. Until then no failed node is replaced.",
	},
	{
		cause: MemoryFull, level: Critical, title: "Writes refused for memory", affects: owners, lapses: true,
		remedy: "Delete keys, add a node, or restart these with a higher --max-memory.",
	},
	{
		cause: DiskFull, level: Critical, title: "Writes refused for disk space", affects: owners,
		remedy: "Delete keys, add a node, or free or add space on the file systems of these nodes' stores.",
	},
	{
		cause: Impaired, level: Warning, title: "Member taken out", affects: owners,
		remedy: "Give it more CPU or a better link to NATS, or replace it. It returns by itself when it is well.",
	},
	{
		cause: Slow, level: Warning, title: "Member slow", affects: owners,
		remedy:   "Check the load on these nodes and on the NATS servers, and the network between them.",
		explains: []Cause{Silent},
	},
	{
		cause: Silent, level: Warning, title: "Member not answering", affects: owners, lapses: true,
		remedy: "Calls on its keys wait until it answers or is declared down. Check its process and its link to NATS.",
	},
	{
		cause: LogUnreachable, level: Warning, title: "Log unreachable",
		remedy: "Start a majority of the JetStream servers, or all of them if the cluster is new, and check their routes. " +
			"Until then no node can join, and no failed node is replaced.",
	},
	{
		cause: CopiesInDoubt, level: Warning, title: "Copies set aside",
		remedy: "These nodes returned late, with writes that were under way when the owners failed. Unless a store was rolled back, " +
			"none was acknowledged: run `pushgrid resolve NODE --keep current`.",
	},
	{
		cause: PushBlocked, level: Warning, title: "Rehash blocked", affects: (*events.Segment).Gains, lapses: true,
		remedy: "Make room on these nodes, lower their share with `pushgrid weight`, or add a node.",
	},
	{
		cause: LogAtRisk, level: Warning, title: "Log at risk", impersonal: true,
		remedy: "Give the log three JetStream servers with free storage.",
	},
	{
		cause: TooFewNodes, level: Warning, title: "Short of copies",
		remedy: "Start another node.",
	},
	{
		cause: CopiesMissing, level: Warning, title: "Restoring copies",
		remedy: "Stop no other node until the copies are back.",
	},
	{cause: Joining, level: Busy, title: "Node joining"},
	{cause: Rehashing, level: Busy, title: "Rehashing"},
}

// ruleOf also has a rule for a cause that only a later release knows.
func ruleOf(cause Cause) (r rule, order int) {
	if i := slices.IndexFunc(rules, func(r rule) bool { return r.cause == cause }); i >= 0 {
		return rules[i], i
	}
	return rule{cause: cause, level: Warning, title: string(cause)}, len(rules)
}
