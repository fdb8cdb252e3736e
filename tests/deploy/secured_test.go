package deploy

import (
	"crypto/rand"
	"regexp"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus"
	"github.com/pushgrid/pushgrid/client"
	"github.com/pushgrid/pushgrid/tests/internal/rig"
)

// role is a user of deploy/nats.conf.
type role string

const (
	member   role = "node"
	operator role = "operator"
	writer   role = "writer"
	reader   role = "reader"
	observer role = "observer"
)

var roles = []role{member, operator, writer, reader, observer}

func (r role) variable() string { return "GRID_" + strings.ToUpper(string(r)) + "_PASSWORD" }

func (r role) inboxPrefix() string {
	if r == member {
		return "_INBOX"
	}
	return "_INBOX_" + string(r)
}

// secured is a grid of real nodes on real servers that run deploy/nats.conf.
type secured struct {
	servers   *rig.NATS
	nodes     []*rig.Node
	subjects  bus.Subjects
	passwords map[role]string
}

// placement matches the lines of the configuration that the rig must decide itself.
var placement = regexp.MustCompile(`(?m)^\s*(listen|store_dir):.*$`)

func startSecured(t *testing.T, servers int) *secured {
	g := &secured{passwords: map[role]string{}}
	for _, r := range roles {
		g.passwords[r] = "p" + rand.Text()
		t.Setenv(r.variable(), g.passwords[r])
	}
	var err error
	g.subjects, err = bus.NewSubjects(bus.DefaultGrid)
	require.NoError(t, err)
	g.servers = startNATS(t, rig.NATSConfig{Servers: servers, Extra: placement.ReplaceAllString(shipped(t, "nats.conf"), "")})
	g.nodes = startNodes(t, rig.GridConfig{NATS: g.servers.Addrs(), Env: g.env(member), Flags: []string{"--key-events"}}, "a", "b", "c")
	return g
}

// env is how a program logs in as r.
func (g *secured) env(r role) []string {
	env := []string{"PUSHGRID_NATS=" + g.servers.URL(), "PUSHGRID_USER=" + string(r), "PUSHGRID_PASSWORD=" + g.passwords[r]}
	if r != member {
		env = append(env, "PUSHGRID_INBOX_PREFIX="+r.inboxPrefix())
	}
	return env
}

// session is a connection in one role.
type session struct {
	*nats.Conn
	t *testing.T
}

func (g *secured) login(t *testing.T, r role) session {
	cfg := bus.Config{URL: g.servers.URL(), User: string(r), Password: g.passwords[r], InboxPrefix: r.inboxPrefix()}
	nc, err := cfg.Connect(string(r), nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
	require.NoError(t, err)
	t.Cleanup(nc.Close)
	return session{nc, t}
}

func (s session) client() *client.Client {
	c, err := client.New(bounded(s.t), s.Conn)
	require.NoError(s.t, err)
	s.t.Cleanup(c.Close)
	return c
}

func (s session) log(subjects bus.Subjects) *bus.Log {
	log, err := bus.API{}.OpenLog(bounded(s.t), s.Conn, subjects)
	require.NoError(s.t, err)
	return log
}

func (s session) ask(msg *nats.Msg) *nats.Msg {
	s.t.Helper()
	answer, err := s.RequestMsgWithContext(bounded(s.t), msg)
	require.NoError(s.t, err, msg.Subject)
	return answer
}

func (s session) send(msg *nats.Msg) {
	s.t.Helper()
	require.NoError(s.t, s.PublishMsg(msg))
	require.NoError(s.t, s.Flush())
}

func (s session) listen(subject string) *nats.Subscription {
	s.t.Helper()
	sub, err := s.SubscribeSync(subject)
	require.NoError(s.t, err)
	require.NoError(s.t, s.Flush())
	return sub
}

// wasDenied checks that the server refused what the session last did with subject.
// A server sends that refusal before it answers the flush.
func (s session) wasDenied(subject string) {
	s.t.Helper()
	require.ErrorIs(s.t, s.LastError(), nats.ErrPermissionViolation, subject)
	require.ErrorContains(s.t, s.LastError(), `"`+subject+`"`)
}

func (s session) mayNotPublish(subjects ...string) {
	s.t.Helper()
	for _, subject := range subjects {
		s.send(nats.NewMsg(subject))
		s.wasDenied(subject)
	}
}

func (s session) mayNotSubscribe(subjects ...string) {
	s.t.Helper()
	for _, subject := range subjects {
		s.listen(subject)
		s.wasDenied(subject)
	}
}
