"""Have redis count, and check every answer, until stdin ends. Prints the last one."""
import select
import socket
import sys

BATCH = 200

with socket.socket(socket.AF_UNIX) as connection:
    connection.connect(sys.argv[1])
    answers = connection.makefile("rb")
    count = 0
    while not select.select([sys.stdin], [], [], 0)[0]:
        connection.sendall(b"INCR count\r\n" * BATCH)
        expected = b"".join(b":%d\r\n" % (count + i + 1) for i in range(BATCH))
        assert answers.read(len(expected)) == expected
        count += BATCH
    print(count)
