package bus

import (
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"
)

func TestSubjectsKeepRolesApart(t *testing.T) {
	s, id := testSubjects(t), uuid.New()
	for subject, want := range map[string]string{
		s.Log("join"): "log.join", s.Heartbeats(): "node.all",
		s.Inbox(id): "node.ID.inbox", s.Bulk(id): "node.ID.bulk", s.Probe(id): "node.ID.probe",
		s.Read(id): "read.node.ID", s.Table(): "read.table", s.ReadAPI("get"): "read.get",
		s.Write(id): "write.node.ID", s.WriteAPI("put"): "write.put",
		s.Keys("evict"): "keys.evict", s.Status(): "status", s.Admin("leave"): "admin.leave",
	} {
		require.Equal(t, "pushgrid.test."+strings.Replace(want, "ID", id.String(), 1), subject)
	}
	require.Equal(t, "PUSHGRID_test", s.Stream())
}

func TestGridNamesCannotEscapeTheirToken(t *testing.T) {
	for _, name := range []string{"", "a.b", "*", ">", "a b", "a/b", "a\n", strings.Repeat("a", 65)} {
		_, err := NewSubjects(name)
		require.Error(t, err, "%q", name)
	}
}

func TestSafeReply(t *testing.T) {
	for _, subject := range []string{"_INBOX.a.b", "_R_.a.b", "_GR_.a.b._INBOX.c", "mine", "pushgridder.a"} {
		require.True(t, SafeReply(subject), subject)
	}
	for _, subject := range []string{"", "a.*", "a.>", "a..b", "a.", "a b", "a\r\n", "pushgrid.other.log.down", "$JS.API.STREAM.DELETE.S"} {
		require.False(t, SafeReply(subject), "%q", subject)
	}
}

func TestALargeReplyCrossesAccountsAndLeafNodes(t *testing.T) {
	leafAddr := freeAddr(t)
	hub := startServer(t, smallPayload+`
		leafnodes: {listen: "`+leafAddr+`"}
		accounts: {
			grid: {users: [{user: node, password: p}], exports: [{service: "pushgrid.>", response_type: stream}]}
			apps: {users: [{user: app, password: p}], imports: [{service: {account: grid, subject: "pushgrid.>"}}]}
		}`)
	leaf := startServer(t, smallPayload+"\n"+`leafnodes: {remotes: [{url: "nats://app:p@`+leafAddr+`"}]}`)
	subject, data := testSubjects(t).Table(), randomBytes(1, 20_000)

	node := connect(t, "node:p@"+hub.config.Listen)
	requests := listen(t, node, subject)
	app := connect(t, leaf.URL())
	inbox := nats.NewInbox()
	replies := listen(t, app, inbox)
	for len(requests) == 0 { // until the leaf node has learned of the service
		require.NoError(t, Send(app, subject, inbox, nil))
		require.NoError(t, app.FlushWithContext(patient(t)))
		select {
		case <-replies:
		case request := <-requests:
			requests <- request
		}
	}

	request := receive(t, requests)
	require.True(t, SafeReply(request.Reply), request.Reply)
	require.NoError(t, Send(node, request.Reply, "", data))
	require.Equal(t, data, receive(t, replies).Data)
}
