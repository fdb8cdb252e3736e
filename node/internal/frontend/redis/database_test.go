package redis

import "testing"

func TestNothingIsWrittenAfterASelectThatFailed(t *testing.T) {
	c := connect(t, serve(t, newTestGrid(), Config{}))
	const refused = "-ERR the last SELECT failed, so nothing is written until one succeeds"
	c.check("SET k 0;SELECT 16;FLUSHDB;SET k 1;GET k", "+OK", "-ERR DB index is out of range", refused, refused, "$1", "0")
	c.check("SELECT 1;SET k 1;SELECT;DEL k", "+OK", "+OK", "-ERR wrong number of arguments for 'select' command", refused)
	c.check("SELECT 0;MULTI;SELECT x;SET k 2;EXEC", "+OK", "+OK", "+QUEUED", refused, "-EXECABORT Transaction discarded because of previous errors.")
	c.check("GET k;SELECT 1;GET k;RESET;GET k", "$1", "0", "+OK", "$1", "1", "+RESET", "$1", "0")
}
