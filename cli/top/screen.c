#include "cli/top/screen.h"

#define NCURSES_NOMACROS 1
#include <curses.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <termios.h>
#include <unistd.h>

#include "analyze/base/guardian.h"
#include "output/base/text.h"

/* Its macros take common words such as `lines`, so it comes last. */
#include <term.h>

struct pp_screen {
	SCREEN *curses;
	FILE *in;
	int out_fd;
	struct pp_guardian guardian;

	/* What the guardian puts back. */
	struct termios modes_before, own_modes;
	char *farewell;
};

bool pp_screen_is_possible(FILE *out)
{
	int problem;

	if (!isatty(fileno(out)) || setupterm(NULL, fileno(out), &problem) != OK)
		return false;
	bool can_move = cursor_address != NULL;

	del_curterm(cur_term);
	return can_move;
}

/* The owner sends 1 when it takes the terminal, and 0 when it has given it back. */
static void guard(int owner, void *context)
{
	const struct pp_screen *screen = context;
	char is_taken = 1;
	struct termios modes;

	while (recv(owner, &is_taken, 1, 0) == 1)
		continue;
	if (!is_taken || write(screen->out_fd, screen->farewell, strlen(screen->farewell)) < 0)
		return;
	// A shell may have set modes of its own by now.
	if (tcgetattr(screen->out_fd, &modes) == 0 && modes.c_lflag == screen->own_modes.c_lflag &&
	    modes.c_iflag == screen->own_modes.c_iflag &&
	    modes.c_oflag == screen->own_modes.c_oflag)
		tcsetattr(screen->out_fd, TCSANOW, &screen->modes_before);
}

static void tell_guardian(const struct pp_screen *screen, char is_taken)
{
	if (screen->guardian.pid)
		send(screen->guardian.socket, &is_taken, 1, MSG_NOSIGNAL | MSG_DONTWAIT);
}

/* Without the delays that terminfo writes as $<2>, which only tputs understands. */
static char *compose_farewell(void)
{
	g_autofree char *all = g_strconcat(exit_attribute_mode ?: "", cursor_normal ?: "",
					   keypad_local ?: "", exit_ca_mode ?: "\r\n", NULL);
	g_autoptr(GRegex) delay = g_regex_new("\\$<[^>]*>", G_REGEX_RAW, 0, NULL);

	return g_regex_replace_literal(delay, all, -1, 0, "", 0, NULL);
}

/* Standard input may be a program's, so the terminal is opened anew. */
static FILE *open_keys(int out_fd)
{
	int fd = tcgetpgrp(out_fd) >= 0 ? open("/dev/tty", O_RDONLY | O_CLOEXEC) : -1;

	if (fd < 0 && (fcntl(out_fd, F_GETFL) & O_ACCMODE) == O_RDWR)
		fd = fcntl(out_fd, F_DUPFD_CLOEXEC, 0);
	return fd < 0 ? NULL : fdopen(fd, "r");
}

struct pp_screen *pp_screen_open(FILE *out)
{
	enum { ESCAPE_DELAY_MS = 50 };
	g_autofree struct pp_screen *screen = g_new0(struct pp_screen, 1);

	screen->out_fd = fileno(out);
	screen->in = open_keys(screen->out_fd);
	if (!screen->in)
		return NULL;
	tcgetattr(screen->out_fd, &screen->modes_before);
	screen->curses = newterm(NULL, out, screen->in);
	if (!screen->curses) {
		fclose(screen->in);
		return NULL;
	}
	cbreak();
	noecho();
	nodelay(stdscr, true);
	set_escdelay(ESCAPE_DELAY_MS);
	tcgetattr(screen->out_fd, &screen->own_modes);
	screen->farewell = compose_farewell();
	pp_guardian_start(&screen->guardian, &screen->out_fd, 1, guard, screen);
	keypad(stdscr, true);
	curs_set(0);
	pp_screen_refit(screen);
	return g_steal_pointer(&screen);
}

void pp_screen_close(struct pp_screen *screen)
{
	endwin();
	tell_guardian(screen, 0);
	pp_guardian_finish(&screen->guardian, -1);
	delscreen(screen->curses);
	fclose(screen->in);
	g_free(screen->farewell);
	g_free(screen);
}

void pp_screen_suspend(struct pp_screen *screen)
{
	struct sigaction before;
	sigset_t stop;

	endwin();
	tell_guardian(screen, 0);
	sigemptyset(&stop);
	sigaddset(&stop, SIGTSTP);
	sigaction(SIGTSTP, &(struct sigaction){ .sa_handler = SIG_DFL }, &before);
	raise(SIGTSTP);
	pthread_sigmask(SIG_UNBLOCK, &stop, NULL);
	pthread_sigmask(SIG_BLOCK, &stop, NULL);
	sigaction(SIGTSTP, &before, NULL);
	reset_prog_mode();
	tell_guardian(screen, 1);
	pp_screen_refit(screen);
}

void pp_screen_refit(struct pp_screen *screen)
{
	struct winsize size;

	if (ioctl(screen->out_fd, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col)
		resize_term(size.ws_row, size.ws_col);
	clearok(curscr, true);
}

size_t pp_screen_width(G_GNUC_UNUSED const struct pp_screen *screen)
{
	return getmaxx(stdscr);
}

size_t pp_screen_height(G_GNUC_UNUSED const struct pp_screen *screen)
{
	return getmaxy(stdscr);
}

int pp_screen_descriptor(const struct pp_screen *screen)
{
	return fileno(screen->in);
}

int pp_screen_key(G_GNUC_UNUSED struct pp_screen *screen)
{
	int key = wgetch(stdscr);

	switch (key) {
	case ERR:
		return PP_KEY_NONE;
	case KEY_UP:
		return PP_KEY_UP;
	case KEY_DOWN:
		return PP_KEY_DOWN;
	case KEY_PPAGE:
		return PP_KEY_PAGE_UP;
	case KEY_NPAGE:
		return PP_KEY_PAGE_DOWN;
	case KEY_HOME:
		return PP_KEY_HOME;
	case KEY_END:
		return PP_KEY_END;
	case KEY_ENTER:
	case '\r':
		return '\n';
	case KEY_BTAB:
		return '\t';
	case KEY_F(1):
		return '?';
	default:
		return key < 0x80 ? key : PP_KEY_OTHER;
	}
}

void pp_screen_put(struct pp_screen *screen, size_t row, enum pp_line_style style, const char *text)
{
	static const attr_t attributes[] = { A_NORMAL, A_BOLD, A_REVERSE };
	size_t width = pp_screen_width(screen);
	g_autofree char *clean = pp_text_clean(text);
	g_autofree char *fitted = pp_text_shorten(clean, width);

	if (row >= pp_screen_height(screen))
		return;
	mvwaddstr(stdscr, (int)row, 0, fitted);
	mvwchgat(stdscr, (int)row, 0, -1, attributes[style], 0, NULL);
}

void pp_screen_clear(G_GNUC_UNUSED struct pp_screen *screen)
{
	werase(stdscr);
}

void pp_screen_update(G_GNUC_UNUSED struct pp_screen *screen)
{
	wrefresh(stdscr);
}
