-- For PostgreSQL alone, and run again after any new step. A trigger's arguments are the subject of
-- the news, and then the columns that say which rows it is about.
CREATE OR REPLACE FUNCTION send_news() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    news jsonb := jsonb_build_object('about', TG_ARGV[0]);
BEGIN
    FOR i IN 1 .. TG_NARGS - 1 LOOP
        news := news || jsonb_build_object(TG_ARGV[i], to_jsonb(COALESCE(NEW, OLD)) -> TG_ARGV[i]);
    END LOOP;
    PERFORM pg_notify('trunkline_news', news::text);
    RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER news AFTER INSERT OR UPDATE OR DELETE ON keys
    FOR EACH ROW EXECUTE FUNCTION send_news('setup');
CREATE OR REPLACE TRIGGER news AFTER INSERT OR UPDATE OR DELETE ON switches
    FOR EACH ROW EXECUTE FUNCTION send_news('setup');
CREATE OR REPLACE TRIGGER news AFTER INSERT OR UPDATE OR DELETE ON workspace_approvals
    FOR EACH ROW EXECUTE FUNCTION send_news('setup');
CREATE OR REPLACE TRIGGER news AFTER DELETE ON grants
    FOR EACH ROW EXECUTE FUNCTION send_news('grants');
CREATE OR REPLACE TRIGGER news AFTER INSERT OR UPDATE OR DELETE ON members
    FOR EACH ROW EXECUTE FUNCTION send_news('member', 'issuer', 'subject');
CREATE OR REPLACE TRIGGER news AFTER INSERT OR UPDATE OR DELETE ON accounts
    FOR EACH ROW EXECUTE FUNCTION send_news('account', 'holder', 'place');
CREATE OR REPLACE TRIGGER news AFTER INSERT OR UPDATE OF verdict OR DELETE ON approvals
    FOR EACH ROW EXECUTE FUNCTION send_news('approvals');
CREATE OR REPLACE TRIGGER news AFTER INSERT OR UPDATE OR DELETE ON restarts
    FOR EACH ROW EXECUTE FUNCTION send_news('restarts');
CREATE OR REPLACE TRIGGER news AFTER INSERT OR UPDATE OR DELETE ON pin_holders
    FOR EACH ROW EXECUTE FUNCTION send_news('pins', 'server');
CREATE OR REPLACE TRIGGER news AFTER INSERT OR UPDATE OR DELETE ON pins
    FOR EACH ROW EXECUTE FUNCTION send_news('pins', 'server');
CREATE OR REPLACE TRIGGER news AFTER INSERT ON sign_outs
    FOR EACH ROW EXECUTE FUNCTION send_news('sign_outs', 'holder');
