// The address of Earmark. Its EARMARK_CORS_ORIGINS must list the origin of this page.
export const EARMARK_URL = "http://127.0.0.1:8000";
