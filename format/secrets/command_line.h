/*
 * Masking what looks like a secret in a command line, before it is recorded or shown:
 *
 *	--password=V   --token V   -Dapi.key=V   DB_SECRET=V	see secret_names.h
 *	Authorization: V   {"token": "V"}
 *	postgres://app:V@db   https://V@host   app:V@tcp(db)/shop
 *	mysql -pV   curl -u app:V				and a few other programs
 *
 * All of these are also found inside an argument, such as the script of `sh -c`. Where it is not
 * clear how far a value goes, more is masked rather than less. Async-signal-safe.
 */
#ifndef PP_FORMAT_SECRETS_COMMAND_LINE_H
#define PP_FORMAT_SECRETS_COMMAND_LINE_H

#include <stddef.h>

/*
 * `words` are arguments with a NUL after each; the last may lack it. Each secret becomes "***", or
 * fewer stars if it is shorter, and what follows moves up. Returns the new size.
 */
size_t pp_mask_secrets(char *words, size_t size);

/*
 * A process's title often has the arguments joined by spaces, and then nothing shows where a secret
 * with a space in it ends. So the title ends with the stars of its first secret. Returns its size.
 */
size_t pp_mask_title(char *title, size_t size);

#endif
