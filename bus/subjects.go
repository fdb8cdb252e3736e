package bus

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/google/uuid"
)

// root begins the subjects of every grid.
const root = "pushgrid."

// gridName admits what is safe in a subject token and in a stream's name, which
// the server also uses for a directory.
var gridName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)

// Subjects names everything of one grid on NATS. The token after the grid's
// name is a role, so that one permission covers each kind of user: read, write,
// admin, keys and status for the outside, log and node for the members.
type Subjects struct {
	grid   string
	prefix string
}

// NewSubjects returns the subjects of the named grid.
func NewSubjects(grid string) (Subjects, error) {
	if !gridName.MatchString(grid) {
		return Subjects{}, fmt.Errorf("grid name %q must be 1 to 64 letters, digits, hyphens or underscores", grid)
	}
	return Subjects{grid: grid, prefix: root + grid + "."}, nil
}

// Grid is the grid's name.
func (s Subjects) Grid() string { return s.grid }

// Stream is the name of the JetStream stream that holds the log.
func (s Subjects) Stream() string { return "PUSHGRID_" + s.grid }

// Log takes the events of one kind.
func (s Subjects) Log(kind string) string { return s.prefix + "log." + kind }

// Inbox takes a member's messages from other members.
func (s Subjects) Inbox(id uuid.UUID) string { return s.member(id) + ".inbox" }

// Bulk takes pushes to a member, apart from its inbox so that they delay nothing.
func (s Subjects) Bulk(id uuid.UUID) string { return s.member(id) + ".bulk" }

// Probe is where a [Prober] looks for a member.
func (s Subjects) Probe(id uuid.UUID) string { return s.member(id) + ".probe" }

func (s Subjects) member(id uuid.UUID) string { return s.prefix + "node." + id.String() }

// Heartbeats reaches every member.
func (s Subjects) Heartbeats() string { return s.prefix + "node.all" }

// Health takes what each node has found wrong to every other.
func (s Subjects) Health() string { return s.prefix + "node.health" }

// Samples takes each node's recent figures to every other, for the live page.
func (s Subjects) Samples() string { return s.prefix + "node.samples" }

// Read takes clients' reads for one member.
func (s Subjects) Read(id uuid.UUID) string { return s.ReadAPI("node." + id.String()) }

// Write takes clients' writes for one member.
func (s Subjects) Write(id uuid.UUID) string { return s.WriteAPI("node." + id.String()) }

// Table takes clients' requests for the table of owners.
func (s Subjects) Table() string { return s.ReadAPI("table") }

// ReadAPI takes requests, for any member, that change nothing.
func (s Subjects) ReadAPI(verb string) string { return s.prefix + "read." + verb }

// WriteAPI takes requests, for any member, that may change keys.
func (s Subjects) WriteAPI(verb string) string { return s.prefix + "write." + verb }

// Keys announces the changes to keys that have one cause.
func (s Subjects) Keys(cause string) string { return s.prefix + "keys." + cause }

// Status takes requests for the members' status.
func (s Subjects) Status() string { return s.prefix + "status" }

// Admin takes an operator's commands.
func (s Subjects) Admin(verb string) string { return s.prefix + "admin." + verb }

// SafeReply reports whether a node may publish an answer to subject.
//
// A node answers with its own rights, so a reader who named the log, an inbox
// or the JetStream API as its reply subject would be writing there. Replies
// that cross accounts begin with _R_ and those that cross gateways with _GR_,
// while leaf nodes leave them as they are; all of those pass.
func SafeReply(subject string) bool {
	if strings.HasPrefix(subject, root) || strings.HasPrefix(subject, "$") ||
		strings.ContainsFunc(subject, func(r rune) bool { return r <= ' ' }) {
		return false
	}
	for token := range strings.SplitSeq(subject, ".") {
		if token == "" || token == "*" || token == ">" {
			return false
		}
	}
	return true
}
